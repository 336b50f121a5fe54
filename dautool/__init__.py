"""A model checker for what a robot ought to do."""

__version__ = "0.1.0"
