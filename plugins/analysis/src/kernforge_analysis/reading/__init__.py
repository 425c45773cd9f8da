"""Facts that one file gives alone. They are cached by its content, and joined afterwards."""
