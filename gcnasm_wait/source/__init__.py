"""The assembler's front end: symbols, macros, conditions, includes and sections."""
