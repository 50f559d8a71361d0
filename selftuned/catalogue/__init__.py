"""The skills on disk, as each agent sees them. One file is one skill, however many agents find it."""
