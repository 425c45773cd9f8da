"""Read-only snapshots of a live Windows machine."""
