"""The OpenCode adapter."""
