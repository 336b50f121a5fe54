"""Weights from scores under `accumulate min`: the least weight on each trace should equal its score."""
