"""SKILL.md files: finding them, reading their headers, and editing one field."""
