"""Writes, screens and proves the variants of each surface: what the listing shows, and the body."""
