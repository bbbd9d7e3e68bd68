"""Uploads a candidate, and follows its gate to the end."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from matchyard.client.entrants import Upload
from matchyard.errors import MatchyardError, NotFoundError
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.gates import CHOSEN_RIVALS, GateBudget, GateDraft, GateState, GateView
from matchyard.wire.matches import MatchView
from matchyard_cli.gating.progress import progress_line
from matchyard_cli.gating.settings import GateSettings
from matchyard_cli.gating.uploads import BUILTIN_PREFIX, GIT_PREFIX, baseline_name, read_baseline
from matchyard_cli.gating.venue import Venue
from matchyard_cli.terminal import remark

RESTART_PATIENCE_S: Final = 60.0


@dataclass(frozen=True)
class Candidate:
    text: str  # As the command line gave it
    upload: Upload | str
    draft: EntrantDraft
    build: str | None


@dataclass(frozen=True)
class Outcome:
    gate: GateView
    losses: list[MatchView]
    site: str | None  # The address of the server's pages, if they outlast the command


def run_gate(venue: Venue, candidate: Candidate, settings: GateSettings) -> Outcome:
    client, rules = venue.client, settings.rules
    if rules.against and rules.against not in CHOSEN_RIVALS:
        rules.against = _enter_opponent(venue, candidate, rules.against)
    rules.pool = [_enter_opponent(venue, candidate, member) for member in rules.pool]
    entrant = client.submit(venue.league, candidate.upload, candidate.draft)
    budget = settings.model_dump(include=set(GateBudget.model_fields))
    gate = client.open_gate(venue.league, GateDraft(entrant_id=entrant.id, rules=rules, **budget))

    remark(f"Gate {gate.id} for {gate.name}" + (f": {gate.url}" if venue.lasting else ""))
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

    if gate.state == GateState.FAILED and not gate.checks:
        remark(client.entrant_log(gate.entrant_id).rstrip())
    site = gate.url.rpartition("/gates/")[0] if venue.lasting else None
    return Outcome(gate, client.worst_losses(gate.id), site)


def _enter_opponent(venue: Venue, candidate: Candidate, text: str) -> str:
    """The name of an entrant. Anything else is uploaded first, and stays off the leaderboard."""
    is_file = Path(text).expanduser().exists()
    if not (text.startswith(GIT_PREFIX) or (is_file and os.sep in text)):
        try:
            venue.client.entrant(venue.league, text)
        except NotFoundError as error:
            if not (is_file or text.startswith(BUILTIN_PREFIX)):
                raise NotFoundError(f"{error} Nor is there a file of that name.") from error
        else:
            return text
    baseline = read_baseline(text, candidate.text, candidate.build)
    runtime = None if isinstance(baseline, str) else candidate.draft.runtime
    draft = EntrantDraft(name=baseline_name(text, baseline), runtime=runtime, candidate=True)
    return venue.client.submit(venue.league, baseline, draft).name
