"""The endings by which a model of another tool is known."""

PRISM_SUFFIXES = (".prism", ".pm", ".nm")
IMPORTED_SUFFIXES = (".drn", ".jani", *PRISM_SUFFIXES)
