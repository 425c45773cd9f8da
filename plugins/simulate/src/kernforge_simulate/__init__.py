"""Defensive risk lenses over stored records."""
