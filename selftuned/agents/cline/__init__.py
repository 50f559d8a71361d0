"""The Cline adapter."""
