"""Keeping the daemon running: as a service, from cron, or from an agent's own scheduler."""
