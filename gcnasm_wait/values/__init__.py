"""What registers hold, and so which paths can run, where a jump leads and which register a name means."""
