"""One check of a gate: what it tests, how far it may play, and what its rounds amount to.

Rounds count strictly in the order of their issue. Taken as they arrive, quick wins would come before slow
losses, and the verdict would depend on the number of workers.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from statistics import fmean
from typing import Any, Final, NamedTuple

from pydantic import BaseModel

from matchyard.stats import sprt
from matchyard.stats.pairs import PairCounts, count_pairs
from matchyard.wire.gates import CheckKind, CheckState, GateRules
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import bot_identity
from matchyard_server.gates.models import Check, Gate

JOB_KIND: Final = "gate"
MOST_PATH_POINTS: Final = 256
LONGEST_FAULT: Final = 300


class Played(NamedTuple):
    """One match, with its entrants by seat."""

    round: int
    entrants: Sequence[int]
    ranks: Sequence[int]
    faults: Sequence[str | None]


class Evidence(BaseModel):
    """What a check's counted rounds amount to, from the candidate's side."""

    games: int = 0
    wins: int = 0
    draws: int = 0
    losses: int = 0
    faults: int = 0
    opponent_faults: int = 0
    first_fault: str = ""
    first_opponent_fault: str = ""
    pairs: list[list[float]] = []  # Rows of `PairCounts`, for a check of fixed size

    sums: sprt.Sums = sprt.Sums()
    llr: float = 0.0
    pentanomial: list[int] = [0] * 5
    path: list[float] = []  # The LLR after every `stride` rounds
    stride: int = 1

    @property
    def pair_counts(self) -> PairCounts:
        return PairCounts.from_rows(self.pairs)


def add_check(
    gate: Gate, kind: CheckKind, opponent: Entrant | None = None, holder: Entrant | None = None
) -> Check:
    check = Check(kind=kind, opponent=opponent, holder=holder, state=CheckState.OPEN)
    check.plan, check.counted, check.evidence = [], 0, {}
    gate.checks.append(check)
    if (hypotheses := hypotheses_of(check)) and same_bot(opponent, gate.entrant):
        # The truth is known to be 0 Elo, so the nearer hypothesis wins with no games.
        check.state = CheckState.PASSED if hypotheses.low + hypotheses.high < 0 else CheckState.FAILED
        check.finding = "It is the same bot."
    return check


def same_bot(one: Entrant | None, other: Entrant) -> bool:
    return one is not None and bot_identity(one) == bot_identity(other)


def check_id_of(stream: str) -> int:
    return int(stream.partition(".")[0])


def tally_of(check_id: int) -> str:
    """Its rounds are weighed apart from all others: see `leagues.repeats`."""
    return f"{JOB_KIND} {check_id}"


def hypotheses_of(check: Check) -> sprt.Hypotheses | None:
    """None for a check that plays a fixed number of games."""
    match check.kind:
        case CheckKind.NO_WORSE | CheckKind.BETTER | CheckKind.PROMOTION:
            return main_hypotheses(check.rules)
        case CheckKind.POOL | CheckKind.EXCUSE:
            paired = check.kind == CheckKind.EXCUSE
            return replace(sprt.POOL_MEMBER, low=-check.rules.pool_loss, of_differences=paired)
    return None


def main_hypotheses(rules: GateRules) -> sprt.Hypotheses:
    usual = sprt.BETTER if rules.better else sprt.NO_WORSE
    return sprt.Hypotheses(*(rules.elo or (usual.low, usual.high)), rules.alpha, rules.beta or usual.beta)


def table(gate: Gate, player: int, opponent: int) -> tuple[int, ...]:
    """The opponent fills every other seat."""
    return (player, *[opponent] * (gate.league.table_size - 1))


def planned_rounds(check: Check) -> int:
    return sum(rounds for _, rounds in check.plan)


def round_limit(check: Check) -> int:
    """Where the check has to stop for now: at the end of its plan, or of the gate's budget."""
    budget = math.ceil(check.gate.max_games / check.gate.league.seats)
    return min(planned_rounds(check), budget) if hypotheses_of(check) is None else budget


def evidence_of(check: Check) -> Evidence:
    return Evidence.model_validate(check.evidence)


def record(check: Check, start: int, end: int, matches: Sequence[Played]) -> None:
    """Take the rounds from `start` up to `end`, and count all that now follow on without a gap."""
    early: dict[str, Any] = check.early | {str(start): [end, [list(match) for match in matches]]}
    evidence = evidence_of(check)
    while check.state == CheckState.OPEN and str(check.counted) in early:
        check.counted, rows = early.pop(str(check.counted))
        _count(check, evidence, [Played(*row) for row in rows])
    check.early = early if check.state == CheckState.OPEN else {}
    check.evidence = evidence.model_dump(mode="json")


def _count(check: Check, evidence: Evidence, matches: list[Played]) -> None:
    if hypotheses := hypotheses_of(check):
        matches = _observe(check, hypotheses, evidence, matches)
    elif matches:
        rounds, entrants, ranks, _ = zip(*matches, strict=True)
        evidence.pairs = list(map(list, (evidence.pair_counts + count_pairs(entrants, ranks, rounds)).rows()))
    for match in matches:
        if check.gate.entrant_id in match.entrants:
            _count_match(evidence, match, match.entrants.index(check.gate.entrant_id))


def _observe(
    check: Check, hypotheses: sprt.Hypotheses, evidence: Evidence, matches: list[Played]
) -> list[Played]:
    """Advance the test, and return the matches that it used: none after the round that decided it."""
    by_number = attrgetter("round")
    rounds = (list(group) for _, group in groupby(sorted(matches, key=by_number), key=by_number))
    observed = [(played, score) for played in rounds if (score := _round_score(check, played)) is not None]
    step = sprt.advance(hypotheses, evidence.sums, [score for _, score in observed])
    used = observed[: len(step.llrs)]
    for number, ((_, score), llr) in enumerate(
        zip(used, step.llrs.tolist(), strict=True), evidence.sums.rounds + 1
    ):
        evidence.pentanomial[round(4 * score)] += 1
        evidence.llr = llr
        if number % evidence.stride == 0:
            evidence.path.append(round(llr, 3))
        if len(evidence.path) == MOST_PATH_POINTS:
            evidence.path, evidence.stride = evidence.path[1::2], 2 * evidence.stride
    evidence.sums = step.sums
    if step.decision:
        check.state = CheckState(step.decision)
    return [match for played, _ in used for match in played]


def _round_score(check: Check, matches: Sequence[Played]) -> float | None:
    """None if an external referee failed a part of the round."""
    candidate = _mean_score(matches, check.gate.entrant_id)
    if check.kind != CheckKind.EXCUSE:
        return candidate
    champion = _mean_score(matches, check.champion.id if check.champion else None)
    return None if candidate is None or champion is None else sprt.score_difference(candidate, champion)


def _mean_score(matches: Sequence[Played], entrant_id: int | None) -> float | None:
    own = [match for match in matches if entrant_id in match.entrants]
    return fmean(sprt.match_score(one.ranks, one.entrants.index(entrant_id)) for one in own) if own else None


def _count_match(evidence: Evidence, match: Played, seat: int) -> None:
    evidence.games += 1
    if fault := match.faults[seat]:
        evidence.faults += 1
        evidence.first_fault = evidence.first_fault or f"{fault}"[:LONGEST_FAULT]
    if fault := next(filter(None, (*match.faults[:seat], *match.faults[seat + 1 :])), None):
        evidence.opponent_faults += 1
        evidence.first_opponent_fault = evidence.first_opponent_fault or f"{fault}"[:LONGEST_FAULT]
    own = match.ranks[seat]
    evidence.wins += sum(rank > own for rank in match.ranks)
    evidence.losses += sum(rank < own for rank in match.ranks)
    evidence.draws += sum(rank == own for rank in match.ranks) - 1
