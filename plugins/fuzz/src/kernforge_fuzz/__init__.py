"""Fuzzes driver functions in user mode, on a shim that enforces the kernel contracts."""
