"""The path-sensitive scanner."""
