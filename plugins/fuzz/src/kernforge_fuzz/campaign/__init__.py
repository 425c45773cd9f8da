"""`fuzz-campaign`: many targets, their findings over time, and results from other tools."""
