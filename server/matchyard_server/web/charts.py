"""What each chart shows. `static/charts.js` draws them, in the colours of the visitor's theme."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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


def finding_tone(kind: str) -> str:
    return TONES.get(kind, "bad")


def run_charts(curves: RunCurves, findings: Sequence[FindingView], pick: PickView | None) -> dict[str, Chart]:
    """Those for which there is anything to show."""
    starts = {(one.since_step, one.kind) for one in findings if one.since_step is not None}
    rules = [Rule("x", step, f"{kind} begins", finding_tone(kind)) for step, kind in sorted(starts)]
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
        "outsiders": chart(outsiders, "Score", ".0%", Rule("y", 0.5, "even", "muted")),
    }
    return {name: chart for name, chart in charts.items() if chart.lines}


def sprt_chart(test: SprtView) -> Chart:
    games, llrs = zip((0, 0.0), *test.path, strict=True)
    bounds = [Rule("y", test.pass_at, "passes here", "good"), Rule("y", test.fail_at, "fails here", "bad")]
    return Chart(games, [Line("Evidence", llrs)], "Games", "Log-likelihood ratio", ".2f", bounds)
