"""Finds the prompts where a skill should have fired, and says why it did not."""
