"""The stages joined into the public functions, and their results."""
