"""The selftune daemon."""
