"""Prompts for a skill that makes slides."""

import itertools

GOOD = "Use when the user wants slides, a slide deck, a pitch deck or a PowerPoint presentation."
BAD = "Converts recipes between metric and imperial units."
_ASKS = ("Make a slide deck about", "Build a PowerPoint presentation on", "I need slides for a presentation about")
_CHORES = ("Fix the failing unit test for", "Rename the variable that holds", "Add a database index for")
_TOPICS = ("the budget", "our roadmap", "hiring", "the launch", "churn", "pricing", "security", "onboarding", "sales")


def _prompts(starts):
    for count in itertools.count(1):
        yield from (f"{start} {topic} in week {count}" for topic in _TOPICS for start in starts)


class User:
    def __init__(self, home):
        self._home = home
        self._asks, self._chores = _prompts(_ASKS), _prompts(_CHORES)

    def asks(self, count, fired, **options):
        self._type(self._asks, count, fired, options)

    def works(self, count, fired=False):
        self._type(self._chores, count, fired, {})

    def _type(self, prompts, count, fired, options):
        for prompt in itertools.islice(prompts, count):
            self._home.add_session([(prompt, "pptx" if fired else None)], **options)
