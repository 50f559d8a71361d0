"""`selftune badge`: a skill's health, for its README."""

import re
from urllib.parse import quote

from pydantic import Field

from selftuned.base.views import View
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.detect.evidence import Counts, Health
from selftuned.reports.live import live_counts
from selftuned.runtime.context import Runtime

_LABEL = "skill health"
_COLOURS: dict[Health, str] = {"healthy": "1a7f4b", "warning": "9a6700", "critical": "c0362c", "unknown": "6e7781"}
_LETTER, _MARGIN = 6, 7  # in pixels
_SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="{whole}" height="20" role="img">
  <title>{label}: {message}</title>
  <rect width="{whole}" height="20" rx="3" fill="#{colour}"/>
  <path d="M3 0H{split}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3" fill="#444"/>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
    <text x="{margin}" y="14" textLength="{label_width}">{label}</text>
    <text x="{message_start}" y="14" textLength="{message_width}">{message}</text>
  </g>
</svg>
"""


class Badge(View):
    skill: str
    status: Health
    message: str
    svg: str
    url: str = Field(description="The same badge at shields.io. It holds the message and nothing else of yours.")
    markdown: str


def make_badge(runtime: Runtime, request: SkillChoice) -> Badge:
    skill = find_skill(runtime, request)
    tally = live_counts(runtime).get(skill.id, Counts())
    message = "no data" if tally.health == "unknown" else f"fires on {tally.rate:.0%}"
    colour = _COLOURS[tally.health]
    url = f"https://img.shields.io/badge/{quote(_LABEL)}-{quote(message)}-{colour}"
    name = re.sub(r"([\\\[\]<>`*_&])", r"\\\1", " ".join(skill.name.split()))
    markdown = f"![{name} {_LABEL}: {message}]({url})"
    return Badge(
        skill=skill.name, status=tally.health, message=message, svg=_draw(message, colour), url=url, markdown=markdown
    )


def _draw(message: str, colour: str) -> str:
    label_width, message_width = len(_LABEL) * _LETTER - _MARGIN, len(message) * _LETTER
    split = label_width + 2 * _MARGIN
    sizes = {"label_width": label_width, "message_width": message_width, "split": split, "margin": _MARGIN}
    places = {"message_start": split + _MARGIN, "whole": split + message_width + 2 * _MARGIN}
    return _SVG.format(label=_LABEL, message=message, colour=colour, **sizes, **places)
