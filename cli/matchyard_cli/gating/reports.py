"""A gate as a line of progress and, once finished, as text, JSON, JUnit XML and Markdown."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from matchyard.wire.gates import CheckState, CheckView, GateState, GateView
from matchyard.wire.matches import MatchView
from matchyard_cli.terminal import printable, remark, say, say_json

MARKDOWN_SPECIALS: Final = re.compile(r"[\\`*_\[\]<>|~&#@$!]|:(?=//)|(?<=www)\.")
NOT_IN_XML: Final = re.compile("[\ud800-\udfff\ufffe\uffff]")
BIAS_NOTE: Final = "Elo is logistic. A test that has stopped leans toward the side that it stopped on."
LOG_EVERY_S: Final = 5.0
SPINNER_WIDTH: Final = 3


@dataclass(frozen=True)
class Outcome:
    gate: GateView
    losses: list[MatchView]
    site: str | None  # The address of the server's pages, if they outlast the command


@dataclass(frozen=True)
class Outputs:
    """All that was asked for is written, also when the gate never began."""

    as_json: bool
    junit: Path | None
    markdown: Path | None  # Appended to, as GitHub asks of a job's summary

    def prepare(self) -> None:
        """A path that cannot be written should fail now, and not after an hour of games."""
        for path in filter(None, (self.junit, self.markdown)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("a").close()

    def write(self, outcome: Outcome) -> None:
        gate = outcome.gate
        (remark if self.as_json else say)(as_text(outcome))
        if self.as_json:
            losses = [match.model_dump(mode="json") for match in outcome.losses]
            say_json(
                {"passed": gate.state == GateState.PASSED, **gate.model_dump(mode="json"), "losses": losses}
            )
        if self.junit:
            write_junit(self.junit, gate.name, gate.state, gate.reason, gate)
        self._append(as_markdown(outcome))

    def write_without_gate(self, name: str, state: GateState, reason: str) -> None:
        if self.as_json:
            verdict = {"passed": False, "name": name, "state": state, "reason": reason}
            say_json({**verdict, "rule": None, "games": 0, "checks": [], "losses": [], "url": None})
        if self.junit:
            write_junit(self.junit, name, state, reason)
        self._append(markdown_verdict(name, state, reason))

    def _append(self, markdown: str) -> None:
        if self.markdown:
            with self.markdown.open("a", encoding="utf-8") as file:
                file.write(markdown)


@contextmanager
def progress_line() -> Iterator[Callable[[GateView], None]]:
    """One live line on a terminal, and a plain line now and then in a log."""
    if not sys.stderr.isatty():
        yield _PlainLines().show
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True)
    with console.status("Starting.") as status:
        yield lambda gate: status.update(Text(printable(_progress(gate))[: console.width - SPINNER_WIDTH]))


class _PlainLines:
    def __init__(self) -> None:
        self._shown_at = -math.inf

    def show(self, gate: GateView) -> None:
        if time.monotonic() - self._shown_at >= LOG_EVERY_S:
            self._shown_at = time.monotonic()
            remark(_progress(gate))


def _progress(gate: GateView) -> str:
    still_open = [check for check in gate.checks if check.state == CheckState.OPEN]
    if gate.reason or not still_open:
        return gate.reason or ("Finishing." if gate.checks else "Starting.")
    check = still_open[0]
    test = check.sprt
    llr = f"LLR {test.llr:.2f} ({test.fail_at:.2f}, {test.pass_at:.2f}) | " if test else ""
    done = f"{len(gate.checks) - len(still_open)}/{len(gate.checks)} checks"
    return f"{done} | {llr}{check.summary} | {check.rule}"


def as_text(outcome: Outcome) -> str:
    gate = outcome.gate
    parts = [f"Rule: {gate.rule}"]
    for check in gate.checks:
        parts.append(
            "\n".join([f"{_label(check).upper()}: {check.rule}. {check.summary}", *sprt_block(check)])
        )
    if any(map(sprt_block, gate.checks)):
        parts.append(BIAS_NOTE)
    return "\n\n".join([*parts, f"Gate {gate.state.upper()}. {gate.reason}"])


def sprt_block(check: CheckView) -> list[str]:
    """In the layout of OpenBench, which engine authors paste into their commit messages."""
    test = check.sprt
    if test is None or test.elo is None:
        return []
    low, high = test.elo_bounds
    met = check.wins + check.losses + check.draws
    record = f"W: {check.wins} L: {check.losses} D: {check.draws}"
    accepted = "H1" if check.state == CheckState.PASSED else "H0"
    return [
        f"Elo   | {test.elo:.2f} +- {test.elo_margin:.2f} (95%)",
        f"LLR   | {test.llr:.2f} ({test.fail_at:.2f}, {test.pass_at:.2f}) [{low:.2f}, {high:.2f}]",
        *(
            [f"Games | N: {check.games} {record}"]
            if met == check.games
            else [
                f"Games | N: {check.games}",
                f"Seats | N: {met} {record} (its seat against each other seat)",
            ]
        ),
        *([f"Penta | {test.pentanomial}"] if test.pentanomial else []),
        *([] if check.state == CheckState.OPEN else [f"SPRT  | {accepted} was accepted"]),
    ]


def as_markdown(outcome: Outcome) -> str:
    gate = outcome.gate
    page = f" [Gate {gate.id}]({gate.url})" if outcome.site else ""
    lines = [markdown_verdict(gate.name, gate.state, gate.reason).rstrip() + page, ""]
    lines += [f"Rule: {_escape(gate.rule)}", ""]
    if gate.checks:
        lines += [
            "| Check | Result | Found | W-L-D, seat against seat | Faults: own, opponent's |",
            "| --- " * 5 + "|",
        ]
        lines += map(_table_row, gate.checks)
    if gate.checks and (block := sprt_block(gate.checks[0])):
        lines += ["", "```", *block, "```", "", BIAS_NOTE]
    if outcome.losses:
        lines += ["", "### Worst losses", "", *(_loss_line(match, outcome.site) for match in outcome.losses)]
    return "\n".join(lines) + "\n\n"


def markdown_verdict(name: str, state: GateState, reason: str) -> str:
    return f"## Gate {state}: {_escape(name)}\n\n{_escape(reason)}\n\n"


def write_junit(path: Path, name: str, state: GateState, reason: str, gate: GateView | None = None) -> None:
    """A test case for the verdict, and one for each check."""
    verdict = TestCase("verdict", _xml_text(name))
    if state != GateState.PASSED:
        verdict.result = [(Failure if state == GateState.FAILED else Error)(_xml_text(reason))]
    suite = TestSuite("matchyard gate")
    suite.add_testcases([verdict, *(_test_case(name, check) for check in (gate.checks if gate else ()))])
    report = JUnitXml()
    report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    report.write(str(path))


def _test_case(name: str, check: CheckView) -> TestCase:
    case = TestCase(_xml_text(check.rule), _xml_text(name))
    case.system_out = _xml_text("\n".join([check.summary, *sprt_block(check)]))
    if check.state == CheckState.FAILED and not check.for_title:
        case.result = [Failure(_xml_text(check.summary))]
    elif check.state in (CheckState.OPEN, CheckState.FAILED):
        case.result = [Skipped(_xml_text(f"{_label(check)}: {check.summary}"))]
    return case


def _label(check: CheckView) -> str:
    if check.state == CheckState.FAILED and check.for_title:
        return "not proved"
    return "unfinished" if check.state == CheckState.OPEN else check.state


def _table_row(check: CheckView) -> str:
    record = f"{check.wins}-{check.losses}-{check.draws}"
    faults = f"{check.faults}, {'unknown' if check.opponent_faults is None else check.opponent_faults}"
    return f"| {_escape(check.rule)} | {_label(check)} | {_escape(check.summary)} | {record} | {faults} |"


def _loss_line(match: MatchView, site: str | None) -> str:
    figures = match.scores or match.ranks
    seats = " vs ".join(
        f"{player} ({figure:g})" for player, figure in zip(match.players, figures, strict=True)
    )
    text = _escape("; ".join([f"{seats}, seed {match.seed}", *filter(None, match.faults)]))
    return f"- [{text}]({site}/matches/{match.id})" if site else f"- {text}"


def _escape(text: str) -> str:
    return MARKDOWN_SPECIALS.sub(r"\\\g<0>", " ".join(printable(text).split()))


def _xml_text(text: str) -> str:
    return NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", printable(text))
