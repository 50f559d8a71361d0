"""Answers to questions about what selftune knows. Nothing here changes anything."""
