"""`fix` from functions to text: its stages, and what the source lets them write."""
