"""The default storage."""
