"""Formulas as shared, immutable values."""
