"""Builds the driver for this machine, against the shim, and runs it."""
