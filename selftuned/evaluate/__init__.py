"""Measures a skill: eval sets, replay, the gate, grading and unit tests."""
