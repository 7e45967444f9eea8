"""The hazard rules, as tables with their sources."""
