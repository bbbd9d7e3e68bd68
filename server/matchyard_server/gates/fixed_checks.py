"""The checks that play a set number of games, and then look: a minimum rating, findings and faults."""

import math
from typing import Final, NamedTuple

import numpy as np

from matchyard.stats import sprt
from matchyard.stats.matchmaking import seat_opponents
from matchyard.wire.gates import CheckKind, CheckState
from matchyard_server.context import Server
from matchyard_server.gates.champions import best_rated
from matchyard_server.gates.checks import evidence_of, planned_rounds, table
from matchyard_server.gates.models import Check, Gate
from matchyard_server.guard import trials
from matchyard_server.ratings.fitting import rate
from matchyard_server.ratings.snapshot import Snapshot

NEAREST_OPPONENTS: Final = 4
FAULT_GAMES: Final = (100, 1000)  # The fewest and the most that a fault rate is taken from
EXPECTED_FAULTS: Final = 3  # Of a bot that is just at the limit, within those bounds


class Look(NamedTuple):
    state: CheckState
    finding: str


def plan_next_stage(server: Server, check: Check, snapshot: Snapshot) -> None:
    """Adds nothing to the plan if there is nothing more to play."""
    gate = check.gate
    if check.kind == CheckKind.MIN_RATING:
        played = planned_rounds(check) * gate.league.seats  # Repeated rounds too, though they count once
        look = next((games for games in sprt.RATING_LOOKS if games > played), None)
        if look and (opponents := _near_the_bar(gate, snapshot)):
            _plan_games(check, opponents, look - played)
    elif check.kind == CheckKind.FINDINGS:
        pairings = seat_opponents(
            gate.entrant_id, trials.games_for_trial(server, snapshot, gate.entrant_id), snapshot.seats
        )
        check.plan = [[list(pairing.players), pairing.rounds] for pairing in pairings]
    elif (missing := _fault_games(gate) - _games_and_faults(gate)[0]) > 0:
        opponent = gate.rival_id or next(iter(best_rated(snapshot)), gate.entrant_id)
        _plan_games(check, [opponent], missing)


def look_at(server: Server, check: Check, snapshot: Snapshot) -> Look:
    """Judge a check whose plan is played. It may fit ratings, so it is called outside any transaction."""
    if check.kind == CheckKind.MIN_RATING:
        return _look_at_rating(check, snapshot)
    if check.kind == CheckKind.FINDINGS:
        findings = trials.new_findings(
            server, snapshot, check.gate.entrant_id, evidence_of(check).pair_counts
        )
        state = CheckState.FAILED if findings else CheckState.PASSED
        return Look(
            state, " ".join(finding.message for finding in findings) or "The guard found nothing new."
        )
    games, faults = _games_and_faults(check.gate)
    state = (
        CheckState.FAILED if faults > (check.gate.rules.max_fault_rate or 0) * games else CheckState.PASSED
    )
    return Look(state, f"It faulted in {faults:,} of {games:,} games ({faults / max(games, 1):.1%}).")


def _plan_games(check: Check, opponents: list[int], games: int) -> None:
    """Add about this many games to a check of fixed size, shared equally among the opponents."""
    gate = check.gate
    rounds = math.ceil(games / len(opponents) / gate.league.seats)
    check.plan = [*check.plan, *([list(table(gate, gate.entrant_id, other)), rounds] for other in opponents)]


def _look_at_rating(check: Check, snapshot: Snapshot) -> Look:
    """The candidate is rated beside the league, whose own ratings never see these games."""
    gate = check.gate
    entries = [entry for entry in snapshot.entrants.values() if entry.listed]
    candidate = snapshot.entrants[gate.entrant_id]
    if not candidate.listed:
        entries.append(candidate._replace(anchor=False, run=candidate.name))  # As a run, it anchors nothing.
    ratings = rate(snapshot.pairs + evidence_of(check).pair_counts, entries, snapshot.ratings)
    mu, error = float(ratings.mu[ratings.index(candidate.id)]), ratings.error_against_anchors(candidate.id)
    if not check.plan or math.isinf(error):
        return Look(CheckState.OPEN, "The league has no rated entrant to measure it against.")
    decision = sprt.judge_rating(mu, error, gate.rules.min_rating or 0)
    finding = f"Its rating is {mu:.2f} ± {sprt.RATING_Z * error:.2f}."
    return Look(CheckState(decision) if decision else CheckState.OPEN, finding)


def _near_the_bar(gate: Gate, snapshot: Snapshot) -> list[int]:
    """Games against those near the bar tell the most, and games against anchors tie it to the scale."""
    ratings = snapshot.ratings
    ids = snapshot.playable[snapshot.playable != gate.entrant_id]
    ids = ids[ratings.group[ratings.index(ids)] == 0]
    places = ratings.index(ids)
    order = np.argsort(np.abs(ratings.mu[places] - (gate.rules.min_rating or 0)) + 3 * ratings.sigma[places])
    anchors = ids[order][ratings.is_anchor[places][order]]
    return list(
        dict.fromkeys([*ids[order][:NEAREST_OPPONENTS].tolist(), *anchors[:NEAREST_OPPONENTS].tolist()])
    )


def _fault_games(gate: Gate) -> int:
    fewest, most = FAULT_GAMES
    limit = gate.rules.max_fault_rate
    return min(max(math.ceil(EXPECTED_FAULTS / limit) if limit else most, fewest), most, gate.max_games)


def _games_and_faults(gate: Gate) -> tuple[int, int]:
    """Over all of the gate's checks."""
    evidence = [evidence_of(check) for check in gate.checks]
    return sum(one.games for one in evidence), sum(one.faults for one in evidence)
