"""Why each wait is there, how weak it could be, and what is in flight at any instruction."""
