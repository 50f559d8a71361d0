"""The `auto-activate` hook: the few lines that selftune says to the user inside their agent."""
