"""What each chart shows. `static/charts.js` draws them, in the colours of the visitor's theme."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Final, Literal

import orjson

from matchyard.wire.gates import SprtView
from matchyard.wire.guard import FindingView, PickView, RunCurves, RunView

TONES: Final = {"plateau": "muted", "blind": "warn", "cycle": "warn"}
OUTSIDERS_NAMED: Final = 4


@dataclass(frozen=True)
class Line:
    name: str
    y: Sequence[float | None]
    margin: Sequence[float] | None = None  # Drawn as a band
    faint: bool = False  # One of a crowd: thin, grey and without a name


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


def run_charts(
    curves: RunCurves, run: RunView, findings: Sequence[FindingView], pick: PickView | None
) -> dict[str, Chart]:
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
    even = Rule("y", 0.5, "", "muted")
    charts = {
        "rating": chart([Line("Rating", curves.elo, curves.elo_margin)], "Elo", ",.0f"),
        "parting": chart(parting, "Elo", ",.0f"),
        "outsiders": chart(_outsider_lines(curves, findings), "Score", ".1~%", even),
    }
    if attacked := run.attack.checkpoints:
        line = Line("Score", [one.score for one in attacked], [one.margin for one in attacked])
        steps, opened = [one.step for one in attacked], [f"/entrants/{one.id}" for one in attacked]
        charts["exploiters"] = Chart(steps, [line], "Step", "Score", ".1~%", [*rules, even], opened)
    return {name: chart for name, chart in charts.items() if chart.lines}


def _outsider_lines(curves: RunCurves, findings: Sequence[FindingView]) -> list[Line]:
    """Of a crowd, only the mean and those that matter stand out: the accused, then the hardest."""
    if len(curves.outsiders) <= OUTSIDERS_NAMED + 1:
        return [Line(one.name, one.scores) for one in curves.outsiders]
    accused = {name for finding in findings if finding.kind == "exploited" for name in finding.opponents}

    def latest(scores: Sequence[float | None]) -> float:
        return next((score for score in reversed(scores) if score is not None), 1)

    outsiders = sorted(curves.outsiders, key=lambda one: (one.name not in accused, latest(one.scores)))
    lines = [
        Line(one.name, one.scores, faint=place >= OUTSIDERS_NAMED) for place, one in enumerate(outsiders)
    ]
    return [Line(f"Mean of all {len(outsiders)}", curves.outsider_score), *lines]


def sprt_chart(test: SprtView) -> Chart:
    games, llrs = zip((0, 0.0), *test.path, strict=True)
    bounds = [Rule("y", test.pass_at, "passes here", "good"), Rule("y", test.fail_at, "fails here", "bad")]
    return Chart(games, [Line("Evidence", llrs)], "Games", "Log-likelihood ratio", ".2f", bounds)
