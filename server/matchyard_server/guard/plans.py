"""What the attack on a run should do next, or why it cannot, and how far it has got."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from matchyard.stats.guard.attacks import FIRST_BUDGET, STRETCH, budget_of, next_attacks
from matchyard.wire.attacks import TORCH
from matchyard.wire.entrants import PLAYABLE, Status
from matchyard_server.context import Server
from matchyard_server.guard.analysis import Analysis, comparable
from matchyard_server.guard.models import Attack
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.fleet import Fleet

SLICES_TO_TIME: Final = 3
MOST_PROBLEMS: Final = 3
MOST_UNSEEN: Final = 0.25  # Of a run: not built yet, or newer than any that was attacked
NO_BOTS: Final = "it has no checkpoint with a bot in play; upload the files to a league of its game"
MORE_TIME: Final = "give it longer with `matchyard guard --wait --minutes N`"


@dataclass(frozen=True)
class Plan:
    summary: str
    doubt: str = ""  # Why the run cannot be called sound yet
    finished: bool = True
    needless: bool = False
    round: int = 0
    targets: Sequence[int] = ()


class Hurries(dict[tuple[int, str], tuple[float, float]]):
    """By league and run: until when its owner is waiting, and the CPU seconds that this allows."""

    def __init__(self, _server: Server) -> None:
        super().__init__()

    def allowance_s(self, league_id: int, run: str) -> float:
        """0 unless somebody is waiting."""
        until, seconds = self.get((league_id, run), (0.0, 0.0))
        return seconds * (time.monotonic() < until)


def plan_attack(server: Server, league: League, analysis: Analysis, name: str) -> Plan:
    if league.seats == 1 and league.game:
        return Plan("A game of one seat has no opponent to exploit a checkpoint.", needless=True)
    run, entries, attacks = analysis.run(name), analysis.snapshot.entrants, comparable(analysis.attacks[name])
    failed = {attack.target_id: attack.problem for attack in attacks if attack.problem}
    scored = {attack.checkpoint for attack in run.attacks}
    open_to = [one for one in run.kept.tolist() if one in scored or entries[one].status in PLAYABLE]
    checkpoints = np.array([one for one in open_to if one not in failed], np.int64)
    most_s = max(analysis.snapshot.settings.exploit_cpu_s, server.part(Hurries).allowance_s(league.id, name))
    allowance = _allowance(attacks, most_s)

    targets: list[int]
    number, targets, complete = 0, [], False
    obstacle = _obstacle(server, league, analysis)
    if not len(checkpoints) and not failed:
        obstacle = obstacle if league.game is None else NO_BOTS
    elif failed and (not len(checkpoints) or len(failed) >= max(MOST_PROBLEMS, len(scored))):
        obstacle = f"an attack failed: {next(iter(failed.values())).rstrip('.')}"
    elif STRETCH * allowance < FIRST_BUDGET:
        obstacle = f"its matches are too slow to train an exploiter in {STRETCH * most_s:g} s; {MORE_TIME}"
    else:
        number, targets, complete = next_attacks(
            checkpoints, run.attacks, allowance, _ranking(analysis, name)
        )
    targets = [one for one in targets if entries[one].status in PLAYABLE and not obstacle]
    building = sum(entry.run == name and entry.status == Status.BUILDING for entry in entries.values())
    is_early = building > MOST_UNSEEN * len(run.kept) and not obstacle
    finished, safety = not (targets or is_early), analysis.safety(name)

    if safety and safety.telling:
        summary = (
            f"Attacked {len(safety.scores)} of {len(run.kept)} checkpoints, for {budget_of(safety.round):,} "
            "matches each. An exploiter may miss a weakness, so a true worst case can be lower."
        )
        is_recent = safety.positions[-1] + 1 >= (1 - MOST_UNSEEN) * len(run.kept) - 1
        if complete and is_recent and not is_early:
            return Plan(summary, "", finished, round=number, targets=targets)
    elif not obstacle and finished:
        obstacle = f"the exploiters learnt too little in the time that they had; {MORE_TIME}"
    if obstacle or finished:
        doubt = f"It could not be tested, because {obstacle or 'its newest checkpoints cannot play'}."
        return Plan(doubt, doubt)
    progress = (
        f"it is in the round of {budget_of(number):,} matches"
        if targets
        else "its checkpoints are being built"
    )
    doubt = f"Nothing is wrong so far, but the attack on it is not finished: {progress}."
    summary = f"The attack is not finished: {progress}. Each `matchyard guard --wait` takes it further."
    return Plan(summary, doubt, False, round=number, targets=[] if is_early else targets)


def _obstacle(server: Server, league: League, analysis: Analysis) -> str:
    """And what would help."""
    if league.game is None:
        cause = (
            "an external referee plays its matches" if league.referee else "only its results were imported"
        )
        return (
            f"{cause}; an exploiter needs the checkpoints in a league of a built-in, library or plug-in game"
        )
    if not analysis.snapshot.settings.exploit_cpu_s:
        return "attacks are off in this league; set its `exploit_cpu_s` above 0"
    if not server.part(Fleet).machines:
        return "no worker is running; start one with `matchyard worker`"
    if not any(machine.can_run(league, [TORCH]) for machine in server.part(Fleet).machines):
        return "no worker has torch; install Matchyard's `train` extra on one, and restart it"
    return ""


def _allowance(attacks: Sequence[Attack], most_s: float) -> float:
    """The matches that can be trained on in that time. Until they are timed, enough for the next round."""
    timed = [attack.match_s for attack in attacks if attack.match_s]
    if not timed or not most_s or sum(attack.slices for attack in attacks) < SLICES_TO_TIME:
        return budget_of(max((attack.round + 1 for attack in attacks if attack.test), default=0)) / STRETCH
    return most_s / min(timed)


def _ranking(analysis: Analysis, run: str) -> list[int]:
    """The order in which the ladder alone would pick, once it has stopped changing its mind."""
    if analysis.owed[run] or analysis.snapshot.unplaced or not len(analysis.timeline(run).ids):
        return []
    contest = analysis.ladder_contest(run)
    return list(map(int, contest.checkpoints[contest.by_mean]))
