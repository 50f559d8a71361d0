"""Improves a whole skill package, and finds how skills work together."""
