"""What registers hold: addresses in the code, and the modes that decide which register a name means."""
