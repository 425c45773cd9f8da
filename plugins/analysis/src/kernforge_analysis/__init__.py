"""Maps a project: what it is made of, where untrusted input enters and what to test first."""
