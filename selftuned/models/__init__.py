"""The one way to call a model: backend choice, budget, cache and the reading of answers."""
