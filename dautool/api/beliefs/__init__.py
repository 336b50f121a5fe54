"""`belief ...` and `check --under`."""
