"""From the command's arguments to its exit code."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Final

from matchyard.errors import ForbiddenError, MachineError, MatchyardError, NotFoundError, UnplayableBotError
from matchyard.validation import parse_assignments, validate
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.gates import CHOSEN_RIVALS, GateBudget, GateDraft, GateState, GateView
from matchyard_cli.gating.leagues import GateLeague, open_league
from matchyard_cli.gating.reports import Outcome, Outputs, progress_line
from matchyard_cli.gating.settings import read_gate_settings
from matchyard_cli.gating.uploads import (
    BUILTIN_PREFIX,
    GIT_PREFIX,
    Bot,
    baseline_name,
    path_of,
    read_baseline,
    read_bot,
    runtime_for,
)
from matchyard_cli.supervisor.children import signals_as_interrupts
from matchyard_cli.terminal import remark

EXIT_CODES: Final = {GateState.PASSED: 0, GateState.FAILED: 1, GateState.UNDECIDED: 2, GateState.CANCELLED: 2}
RESTART_PATIENCE_S: Final = 60.0


@dataclass(frozen=True)
class Request:
    bot: str
    entrant: Mapping[str, str | int | None]  # Fields of `EntrantDraft`
    flags: Mapping[str, object]  # Fields of `GateSettings`
    options: Sequence[str]  # K=V, parsed late so that a mistake reaches the reports
    runtime: str | None
    config: Path | None
    build: str | None
    workers: int | None
    trust_bots: bool


def gate_and_report(request: Request, outputs: Outputs) -> int:
    outputs.prepare()
    try:
        outcome = _gate(request)
    except UnplayableBotError as error:
        remark(f"Gate FAILED. {error}")
        outputs.write_without_gate(request.bot, GateState.FAILED, str(error))
        return EXIT_CODES[GateState.FAILED]
    except (MatchyardError, OSError) as error:
        outputs.write_without_gate(request.bot, GateState.UNDECIDED, str(error))
        raise
    outputs.write(outcome)
    return EXIT_CODES[outcome.gate.state]


def _gate(request: Request) -> Outcome:
    flags = {**request.flags, "options": parse_assignments(request.options) or None}
    settings = read_gate_settings(path_of(request.bot), request.config, flags)
    draft = validate(EntrantDraft, {**request.entrant, "candidate": True}, "The candidate")
    candidate, rules = read_bot(request.bot, request.build, lambda _: bool(request.runtime)), settings.rules
    try:
        with signals_as_interrupts(), open_league(settings, request.workers, request.trust_bots) as league:
            enter = partial(_enter_opponent, league, request, candidate)
            if rules.against:
                rules.against = [text if text in CHOSEN_RIVALS else enter(text) for text in rules.rivals]
            rules.pool = list(map(enter, rules.pool))
            draft.runtime = request.runtime and runtime_for(league, request.runtime, candidate)
            entrant = league.client.submit(league.name, candidate.upload, draft)
            budget = settings.model_dump(include=set(GateBudget.model_fields))
            asked = GateDraft(entrant_id=entrant.id, rules=rules, **budget)
            return _follow(league, league.client.open_gate(league.name, asked))
    except KeyboardInterrupt:
        raise MachineError("The gate was interrupted.") from None


def _enter_opponent(league: GateLeague, request: Request, candidate: Bot, text: str) -> str:
    """The name of an entrant. Anything else is uploaded first, and stays off the leaderboard."""
    is_file = Path(text).expanduser().exists()
    if not (text.startswith(GIT_PREFIX) or (is_file and os.sep in text)):
        try:
            league.client.entrant(league.name, text)
        except NotFoundError as error:
            if not (is_file or text.startswith(BUILTIN_PREFIX)):
                raise NotFoundError(f"{error} Nor is there a file of that name.") from error
        else:
            return text
    baseline = read_baseline(text, candidate, request.build)
    runtime = (
        runtime_for(league, request.runtime, baseline) if request.runtime and baseline.is_weights else None
    )
    draft = EntrantDraft(name=baseline_name(text, baseline.upload, runtime), runtime=runtime, candidate=True)
    return league.client.submit(league.name, baseline.upload, draft).name


def _follow(league: GateLeague, gate: GateView) -> Outcome:
    client = league.client
    remark(f"Gate {gate.id} for {gate.name}" + (f": {gate.url}" if league.lasting else ""))
    if gate.state != GateState.RUNNING:
        remark("These bytes were gated before under these rules, and that verdict stands.")
    client.patience_s = RESTART_PATIENCE_S
    try:
        with progress_line() as show:
            gate = client.wait_for_gate(gate.id, show)
    except KeyboardInterrupt:
        client.patience_s = 0
        with suppress(MatchyardError):
            client.cancel_gate(gate.id)
        raise

    if gate.state != GateState.PASSED:
        _tell_problems(league, gate)
    site = gate.url.rpartition("/gates/")[0] if league.lasting else None
    return Outcome(gate, client.worst_losses(gate.id), site)


def _tell_problems(league: GateLeague, gate: GateView) -> None:
    """A build may quote its bot's files, so the gate's own reason, which is public, does not."""
    for name in (gate.name, *gate.rules.rivals, *gate.rules.pool):
        with suppress(NotFoundError, ForbiddenError):
            if problem := (entrant := league.client.entrant(league.name, name)).problem:
                remark(f"{name}: {problem}")
                remark(league.client.entrant_log(entrant.id).rstrip())
