"""Findings as text, Markdown, SARIF, GitHub annotations and HTML."""
