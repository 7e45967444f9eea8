"""Which faults are shown, and the warnings and hints that go with them."""
