"""Proposals, and what happens to one: deploy, watch, rollback."""
