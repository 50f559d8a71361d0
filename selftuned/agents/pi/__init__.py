"""Pi. OpenClaw is built on it, so its adapter shares the entries, tools and transcript logic that are here."""
