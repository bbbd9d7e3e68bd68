"""From the command's arguments to its exit code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from matchyard.client.entrants import Upload
from matchyard.errors import MachineError, MatchyardError, UnplayableBotError
from matchyard.formats.bundles import bundle
from matchyard.validation import parse_assignments, validate
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.gates import GateState
from matchyard_cli.gating.outputs import Outputs
from matchyard_cli.gating.running import Candidate, Outcome, run_gate
from matchyard_cli.gating.settings import read_gate_settings
from matchyard_cli.gating.uploads import path_of, read_bot
from matchyard_cli.gating.venue import Venue, open_venue
from matchyard_cli.supervisor.children import signals_as_interrupts
from matchyard_cli.terminal import remark

EXIT_CODES: Final = {GateState.PASSED: 0, GateState.FAILED: 1, GateState.UNDECIDED: 2, GateState.CANCELLED: 2}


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
    upload = read_bot(request.bot, request.build)
    try:
        with signals_as_interrupts(), open_venue(settings, request.workers, request.trust_bots) as venue:
            draft.runtime = _runtime_name(venue, request.runtime)
            return run_gate(venue, Candidate(request.bot, upload, draft, request.build), settings)
    except KeyboardInterrupt:
        raise MachineError("The gate was interrupted.") from None


def _runtime_name(venue: Venue, runtime: str | None) -> str | None:
    """A temporary server has no runtimes yet, so there the flag gives the path of one."""
    if runtime is None or venue.lasting:
        return runtime
    packed = bundle(Path(runtime))
    return venue.client.add_runtime("runtime", Upload(packed.filename, packed.content)).name
