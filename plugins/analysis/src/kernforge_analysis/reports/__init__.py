"""Everything that is rendered from a saved `Analysis`."""
