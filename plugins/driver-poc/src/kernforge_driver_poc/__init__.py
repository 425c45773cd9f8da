"""Starter projects for Windows drivers."""
