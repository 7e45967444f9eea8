"""Hardware facts as tables. Nothing here knows about text positions, control flow or edits."""
