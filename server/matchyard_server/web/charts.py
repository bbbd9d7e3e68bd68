"""What each chart shows. `static/charts.js` draws them, in the colours of the visitor's theme."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Final, Literal

import orjson

from matchyard.wire.gates import SprtView
from matchyard.wire.guard import FindingView, PickView, RunCurves

TONES: Final = {"plateau": "muted", "blind": "warn", "cycle": "warn", "collapse": "warn"}


@dataclass(frozen=True)
class Line:
    name: str
    y: Sequence[float | None]
    margin: Sequence[float] | None = None  # Drawn as a band


@dataclass(frozen=True)
class Rule:
    """A labelled straight line across the chart."""

    axis: Literal["x", "y"]
    at: float
    label: str
    tone: str  # A colour of theme.css


@dataclass(frozen=True)
class Chart:
    x: Sequence[float]
    lines: list[Line]
    x_title: str
    y_title: str
    y_format: str  # In d3's notation
    rules: list[Rule] = field(default_factory=list)
    links: list[str] | None = None  # Where a click on each x leads

    def json(self) -> str:
        return orjson.dumps(self).decode()


@cache
def unwanted_style_ids() -> list[str]:
    """plotly.js adds inline styles for maps, which our policy refuses, unless an element has their id."""
    script = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    return re.findall(r'document\.getElementById\("([0-9a-f]{64})"\)', script)


def finding_tone(kind: str) -> str:
    return TONES.get(kind, "bad")


def run_charts(curves: RunCurves, findings: Sequence[FindingView], pick: PickView | None) -> dict[str, Chart]:
    """Those for which there is anything to show."""
    rules = []
    for step in sorted({one.since_step for one in findings if one.since_step is not None}):
        kinds = list(dict.fromkeys(one.kind for one in findings if one.since_step == step))
        rules.append(Rule("x", step, f"⚠ {', '.join(kinds)}", finding_tone(kinds[0])))
    if pick:
        rules.append(Rule("x", pick.by_mean.step, "pick", "good"))
    links = [f"/entrants/{entrant}" for entrant in curves.ids]

    def chart(lines: list[Line], y_title: str, y_format: str, *more_rules: Rule) -> Chart:
        known = [line for line in lines if any(value is not None for value in line.y)]
        return Chart(curves.steps, known, "Step", y_title, y_format, [*rules, *more_rules], links)

    parting = [Line("Against its own past", curves.own_elo), Line("Against outsiders", curves.outsider_elo)]
    outsiders = [Line(outsider.name, outsider.scores) for outsider in curves.outsiders]
    charts = {
        "rating": chart([Line("Rating", curves.elo, curves.elo_margin)], "Elo", ",.0f"),
        "parting": chart(parting, "Elo", ",.0f"),
        "outsiders": chart(outsiders, "Score", ".0%", Rule("y", 0.5, "", "muted")),
    }
    return {name: chart for name, chart in charts.items() if chart.lines}


def sprt_chart(test: SprtView) -> Chart:
    games, llrs = zip((0, 0.0), *test.path, strict=True)
    bounds = [Rule("y", test.pass_at, "passes here", "good"), Rule("y", test.fail_at, "fails here", "bad")]
    return Chart(games, [Line("Evidence", llrs)], "Games", "Log-likelihood ratio", ".2f", bounds)
