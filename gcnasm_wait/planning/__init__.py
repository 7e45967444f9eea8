"""Which counter waits are lacking, where they are best put, and why each is needed."""
