"""Counter waits: what is in flight, which waits are lacking, where they are best put, and why."""
