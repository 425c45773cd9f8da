"""Hook rules, presets, overrides and checkpoints."""
