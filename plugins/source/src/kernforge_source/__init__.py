"""Reads C and C++ as drivers are written. Start at `kernforge_source.program`."""
