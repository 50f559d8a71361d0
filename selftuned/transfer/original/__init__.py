"""Reads what the TypeScript selftune stored."""
