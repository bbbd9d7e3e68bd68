"""`matchyard try`: is this edit better than my last version and my best, and where does it lose?"""

from contextlib import suppress
from pathlib import Path
from typing import Final

from matchyard.client import Client
from matchyard.errors import ConflictError, ForbiddenError, MachineError
from matchyard.wire.bots import BotKind
from matchyard.wire.entrants import PLAYABLE, EntrantDraft, EntrantView, Status
from matchyard.wire.gates import GateDraft, GateRules, GateState, GateView
from matchyard_arena.arena import Arena
from matchyard_arena.series import series
from matchyard_cli.gating.command import EXIT_CODES
from matchyard_cli.gating.reports import progress_line
from matchyard_cli.playing.commands import play_command, score_line
from matchyard_cli.playing.leagues import local_league
from matchyard_cli.terminal import remark, say

COMPARED_MATCHES: Final = 8
SHOWN_LOSSES: Final = 3
BUILD_POLL_S: Final = 0.25
ANSWERS: Final = {GateState.PASSED: "Better than", GateState.FAILED: "Not better than"}


def try_edit(bot: Path, league: str, name: str | None, max_games: int, *, anyway: bool) -> int:
    """Returns the exit code."""
    with Client() as client:
        last, best = _last_and_best(client, league)
        if last and best and not anyway and _plays_as(bot, league, last, best):
            say(f"{bot} plays exactly as {last.name} in {COMPARED_MATCHES} matches, so it was not entered.")
            remark("If the edit matters only now and then, add --anyway.")
            return EXIT_CODES[GateState.FAILED]
        entrant = client.submit(league, bot, EntrantDraft(name=name))
        if not (last and best):
            return _report_first(client, _when_built(client, entrant))
        roles = {last.id: "your last"} | {
            best.id: "your last and best" if best.id == last.id else "your best"
        }
        if roles.pop(entrant.id, None):
            say(f"{bot} is {entrant.name}, which was entered before.")
        names = {one.id: _lasting_name(one) for one in (last, best)}
        drafts = [
            GateDraft(
                entrant_id=entrant.id, rules=GateRules(against=names[one], better=True), max_games=max_games
            )
            for one in roles
        ]
        gates = [client.open_gate(league, draft) for draft in drafts]
        try:
            states = [
                _report(client, gate, f"{names[one]}, {role}", bot)
                for gate, (one, role) in zip(gates, roles.items(), strict=True)
            ]
        except KeyboardInterrupt:
            for gate in gates:
                with suppress(ConflictError):
                    client.cancel_gate(gate.id)
            raise
    if GateState.FAILED in states or not states:
        return EXIT_CODES[GateState.FAILED]
    return max(EXIT_CODES[state] for state in states)


def _last_and_best(client: Client, league: str) -> tuple[EntrantView | None, EntrantView | None]:
    me = client.me().name
    uploads = [
        one
        for one in client.entrants(league)
        if one.owner == me and one.filename and not (one.retired or one.candidate)
    ]
    if uploads:  # The last may have been submitted a moment ago.
        uploads[-1] = _when_built(client, uploads[-1])
    mine = {one.id: one for one in uploads if one.status in PLAYABLE}
    last = mine[max(mine)] if mine else None
    return last, next((mine[row.id] for row in client.leaderboard(league) if row.id in mine), last)


def _when_built(client: Client, entrant: EntrantView) -> EntrantView:
    said = None
    while entrant.status == Status.BUILDING:
        progress = client.progress(entrant.league, entrant.id, BUILD_POLL_S)
        entrant = progress.entrant
        if entrant.status in (Status.BUILDING, Status.STALLED) and progress.blocked:
            raise MachineError(progress.summary())
        if entrant.status == Status.BUILDING and progress.waiting_for not in (None, said):
            said = progress.waiting_for
            remark(f"{entrant.name} waits for {said}.")
    return entrant


def _report_first(client: Client, entrant: EntrantView) -> int:
    if entrant.status in PLAYABLE:
        say(f"Entered {entrant.name}. It is your first bot here, so there is nothing to compare it with.")
        return EXIT_CODES[GateState.PASSED]
    say(f"{entrant.name} cannot play. {entrant.problem}")
    remark(client.entrant_log(entrant.id).rstrip())
    return EXIT_CODES[GateState.FAILED]


def _lasting_name(entrant: EntrantView) -> str:
    """The bare name passes to the new version once that is built."""
    suffix = f":v{entrant.version}"
    return entrant.name.removesuffix(suffix) + suffix


def _plays_as(bot: Path, league: str, last: EntrantView, best: EntrantView) -> bool:
    """Both meet `best` here, on the same seeds, until a match differs."""
    try:
        with Arena() as arena, local_league(arena, league) as local:
            if not all(one.kind == BotKind.PROGRAM for one in (last, best)):
                return False
            rulebook = local.rulebook
            new, old, rival = map(
                rulebook.resolve, (str(bot), local.fetch(last.name), local.fetch(best.name))
            )
            for fixture in series(rulebook.seeds, None, local.seats, COMPARED_MATCHES):
                tables = ([one, *[rival] * (local.seats - 1)] for one in (new, old))
                first, second = (
                    [one.digest for one in rulebook.play(table, [fixture], lambda _: None)[0]]
                    for table in tables
                )
                if first != second or not first or None in first:
                    return False
    except ForbiddenError:  # The referee is the admin's.
        return False
    return True


def _report(client: Client, gate: GateView, rival: str, bot: Path) -> GateState:
    with progress_line() as show:
        gate = client.wait_for_gate(gate.id, show)
    summaries = [check.summary for check in gate.checks if check.sprt and gate.state in ANSWERS]
    say(f"{ANSWERS.get(gate.state, 'Undecided against')} {rival}. {' '.join(summaries) or gate.reason}")
    if gate.state == GateState.FAILED and not gate.checks:
        remark(client.entrant_log(gate.entrant_id).rstrip())
    for match in client.worst_losses(gate.id)[:SHOWN_LOSSES]:
        seats = client.league(match.league).seats
        say(f"  Lost {score_line(match)}: {play_command(match, seats, gate.entrant_id, str(bot))}")
    return gate.state
