"""A skill's unit tests: prompts with assertions on whether it fires and on what the agent then does."""
