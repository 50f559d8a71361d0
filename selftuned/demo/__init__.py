"""A tour of selftune that needs no account and no model."""
