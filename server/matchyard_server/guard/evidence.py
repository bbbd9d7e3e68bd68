"""Applies the rules of evidence to a league: whom each run must meet, and at what scale."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import Run
from matchyard.stats.guard.evidence import GAMES, Evidence, OwedGames, stays_active
from matchyard.stats.matchmaking import Placing
from matchyard.stats.pairs import Integers
from matchyard_server.ratings.snapshot import Snapshot

LEAST_SHARE_FOR_SPEED: Final = 0.25  # Looser placing alone must not leave a run blind
FEWEST_GAMES_EACH: Final = 8
MOST_OWN_RUNS: Final = 8  # Of a sweep, each run meets only so many others, or the games would be quadratic


def routine_games(
    snapshot: Snapshot, runs: Mapping[str, Run], exploiters: Sequence[tuple[int, int]]
) -> dict[str | None, OwedGames]:
    """By run. Under None are the games that test an exploiter."""
    evidence = evidence_rules(snapshot, runs)
    followed = [exploiter for exploiter, _ in exploiters]
    wanted: dict[str | None, OwedGames] = {
        name: evidence.for_run(run, representatives(snapshot, run, runs, evidence.playable), followed)
        for name, run in runs.items()
    }
    wanted[None] = defaultdict(dict)
    anchors = np.array([entry.id for entry in snapshot.entrants.values() if entry.anchor], dtype=np.int64)
    for exploiter, target in exploiters:
        # `pick` can name a checkpoint that has been thinned out, so it comes back to meet its exploiter.
        entry = snapshot.entrants.get(target)
        returning = [target] if entry and entry._replace(thinned=False).playable else []
        rules = replace(evidence, playable=np.union1d(evidence.playable, np.array(returning, np.int64)))
        wanted[None][target] |= rules.for_weakness(target, exploiter, anchors)[target]
    return {name: payable(snapshot, owed) for name, owed in wanted.items()}


def evidence_rules(snapshot: Snapshot, runs: Mapping[str, Run]) -> Evidence:
    """A league that places on fewer games, because they are slow, gathers less evidence in proportion."""
    settings, usual = snapshot.settings, Placing()
    precision = max((usual.elo / settings.placed_elo) ** 2, LEAST_SHARE_FOR_SPEED)
    scale = min(1.0, settings.placing_games / usual.most_games, precision)
    timed = [entry for entry in snapshot.entrants.values() if entry.play_s >= settings.placing_cpu_s]
    if timed:
        scale = min(scale, float(np.median([entry.games for entry in timed])) / usual.most_games)
    old = [old_checkpoints(snapshot, run) for run in runs.values()]
    playable = np.setdiff1d(snapshot.playable, np.concatenate([snapshot.playable[:0], *old]))
    return Evidence(snapshot.pairs, playable, max(round(GAMES * scale), FEWEST_GAMES_EACH))


def old_checkpoints(snapshot: Snapshot, run: Run) -> Integers:
    """Those that are thinned, or will be once they are placed."""
    thinned = np.array([snapshot.entrants[one].thinned for one in run.checkpoints.tolist()], np.bool_)
    return run.checkpoints[~stays_active(thinned)]


def representatives(snapshot: Snapshot, run: Run, runs: Mapping[str, Run], playable: Integers) -> Integers:
    """One playable entrant for each outsider: anchors and held-out ones first, then by age."""
    available = np.intersect1d(run.outsiders, playable)
    entries = [entry for entry in map(snapshot.entrants.__getitem__, available.tolist()) if entry.run is None]
    first = snapshot.entrants[int(run.checkpoints[0])]
    rivals = [rival for rival in runs.values() if rival.checkpoints[0] in run.outsiders]
    own = [one for one in rivals if snapshot.entrants[int(one.checkpoints[0])].owner_id == first.owner_id]
    own.sort(key=lambda one: (one.checkpoints[0] > first.id, abs(one.checkpoints[0] - first.id)))
    distant = {one.name for one in own[MOST_OWN_RUNS:]}
    for rival in (one for one in rivals if one.name not in distant):
        positions = np.flatnonzero(np.isin(rival.checkpoints, available))
        if len(positions):
            # A new one each time the rival's run doubles, so that it is recent yet comparable over time.
            chosen = positions[np.searchsorted(positions, (1 << int(positions[-1] + 1).bit_length() - 1) - 1)]
            entries.append(snapshot.entrants[int(rival.checkpoints[chosen])])
    entries.sort(key=lambda entry: (not (entry.anchor or entry.held_out), entry.id))
    return np.array([entry.id for entry in entries], dtype=np.int64)


def payable(snapshot: Snapshot, wanted: OwedGames) -> OwedGames:
    """Without the pairs that would only repeat their matches."""
    for one, other in snapshot.resting:
        wanted.get(one, {}).pop(other, None)
        wanted.get(other, {}).pop(one, None)
    return defaultdict(dict, {entrant: owed for entrant, owed in wanted.items() if owed})
