"""Writes candidate descriptions from real failures, and chooses one to prove."""
