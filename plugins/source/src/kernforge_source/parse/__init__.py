"""Preprocessed text to syntax trees, declarations and types."""
