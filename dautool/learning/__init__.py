"""Weights from comparisons. Start at `fitting.fit_weights`."""
