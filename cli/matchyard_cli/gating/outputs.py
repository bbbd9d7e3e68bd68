"""Writes every output that was asked for, also when the gate never began."""

from dataclasses import dataclass
from pathlib import Path

from matchyard.wire.gates import GateState
from matchyard_cli.gating import reports
from matchyard_cli.gating.running import Outcome
from matchyard_cli.terminal import remark, say, say_json


@dataclass(frozen=True)
class Outputs:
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
        (remark if self.as_json else say)(reports.as_text(outcome))
        if self.as_json:
            losses = [match.model_dump(mode="json") for match in outcome.losses]
            say_json(
                {"passed": gate.state == GateState.PASSED, **gate.model_dump(mode="json"), "losses": losses}
            )
        if self.junit:
            reports.write_junit(self.junit, gate.name, gate.state, gate.reason, gate)
        self._append(reports.as_markdown(outcome))

    def write_without_gate(self, name: str, state: GateState, reason: str) -> None:
        if self.as_json:
            verdict = {"passed": False, "name": name, "state": state, "reason": reason}
            say_json({**verdict, "rule": None, "games": 0, "checks": [], "losses": [], "url": None})
        if self.junit:
            reports.write_junit(self.junit, name, state, reason)
        self._append(reports.markdown_verdict(name, state, reason))

    def _append(self, markdown: str) -> None:
        if self.markdown:
            with self.markdown.open("a", encoding="utf-8") as file:
                file.write(markdown)
