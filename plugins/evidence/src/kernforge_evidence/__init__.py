"""Evidence and long-lived memory."""
