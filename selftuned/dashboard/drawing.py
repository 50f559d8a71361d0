"""Draws a rate over time. The result has no colours of its own: the stylesheet gives them, for light and dark."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from selftuned.base.views import View

HEIGHT = 240
_PIXELS_PER_LABEL = 110
_SHAPES = {"svg", "g", "path", "circle", "text", "title"}
_GEOMETRY = {"class", "viewBox", "transform", "d", "x", "y", "cx", "cy", "r"}


@dataclass(frozen=True)
class Point:
    start: float
    end: float
    rate: float
    interval: tuple[float, float]
    note: str


@dataclass(frozen=True)
class Mark:
    at: float
    tone: str
    note: str


class Shape(View):
    """An SVG element. As a tree, it reaches the page without any markup being parsed."""

    tag: str
    attributes: dict[str, str]
    text: str
    children: list["Shape"]


@functools.lru_cache(maxsize=8)  # a live update seldom changes the picture
def draw_rate(points: tuple[Point, ...], marks: tuple[Mark, ...], edges: tuple[float, ...], width: int) -> Shape:
    """`edges` are the times at which periods meet, the first and last included. There is at least one point."""
    import pygal

    step = -(-len(edges) * _PIXELS_PER_LABEL // width)
    chart = pygal.XY(width=width, height=HEIGHT, range=(0, 1), xrange=(edges[0], edges[-1]), css=[], js=[])
    chart.config(show_legend=False, margin=10, margin_right=18, truncate_label=-1, no_prefix=True, dots_size=3.5)
    chart.x_labels = [{"value": at, "label": day(at)} for at in edges[:-1:step]]
    chart.y_labels = [{"value": share, "label": f"{share:.0%}"} for share in (0, 0.25, 0.5, 0.75, 1)]
    chart.add("", _band(points), show_dots=False)
    chart.add("", [{"value": ((it.start + it.end) / 2, it.rate), "label": it.note} for it in points])
    for mark in marks:
        chart.add("", [{"value": (mark.at, 1), "label": mark.note}, (mark.at, 0)])
    tree = chart.render_tree()
    for index, classes in enumerate(["band accent", "accent", *(f"mark {mark.tone}" for mark in marks)]):
        for series in tree.iterfind(f".//g[@class='series serie-{index} color-{index}']"):
            series.set("class", f"series {classes}")
    for dots in tree.findall(".//g[@class='dots']"):
        _keep_only_with_note(dots)
    return _shape(tree)


def day(at: float) -> str:
    moment = datetime.fromtimestamp(at).astimezone()
    return f"{moment:%b} {moment.day}"


def _band(points: Sequence[Point]) -> list[tuple[float, float]]:
    """The interval's outline. It spans whole periods, so that a single one shows too."""
    middles = [((it.start + it.end) / 2, it.interval) for it in points]
    stops = [(points[0].start, points[0].interval), *middles, (points[-1].end, points[-1].interval)]
    return [(at, high) for at, (_, high) in stops] + [(at, low) for at, (low, _) in reversed(stops)]


def _keep_only_with_note(dots: Any) -> None:
    """pygal's tooltips need its script. The browser's own come from a title."""
    if (note := dots.find("desc[@class='label']")) is None:
        dots.clear()
    else:
        note.tag = "title"


def _shape(element: Any) -> Shape:
    # pygal repeats each axis label, and names the whole chart, in titles that would pop up on hover.
    children = [it for it in element if it.tag in _SHAPES and (it.tag != "title" or it.get("class") == "label")]
    return Shape(
        tag=element.tag,
        attributes={name: value for name, value in element.attrib.items() if name in _GEOMETRY},
        text=element.text or "",
        children=[_shape(child) for child in children],
    )
