"""Grades each use of a skill on three separate tiers: trigger, process and quality."""

from selftuned.evaluate.grading.grader import grade_recent

__all__ = ["grade_recent"]
