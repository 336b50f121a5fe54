"""Choosing the next questions. Start at `choosing.choose_questions`."""
