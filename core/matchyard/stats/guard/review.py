"""Runs every check on a league, and says which finding decides a run's verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from matchyard.stats.guard.attacks import Attacked, find_fall, grew_safer, measure_safety
from matchyard.stats.guard.crosstable import Crosstable, Run, ratio
from matchyard.stats.guard.cycles import find_cycles
from matchyard.stats.guard.declines import find_declines
from matchyard.stats.guard.findings import FEWEST_GAMES, Finding, Kind, Sign, Standing
from matchyard.stats.guard.plateaus import IN_REACH, find_plateau
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.guard.upsets import find_losses_to_own_past, find_upsets, find_weakness

FALLS: Final = (Kind.OVERFIT, Kind.COLLAPSE, Kind.REGRESSED)
ALARMS: Final = (*FALLS, Kind.EXPLOITED, Kind.CYCLE)
ENTROPY_LOST: Final = 0.5
SPREAD_LOST: Final = 0.22  # Of the action spread above 1, which is what always doing the same scores
NOTABLE_Z: Final = 3.5  # Most suspicions are chance. They get their games, but only the stronger a mention

_LATE_BLOCKS: Final = 2
_BACK_IN_REACH: Final = 0.38
_IMAGINED_GAMES: Final = 10


def review(
    table: Crosstable,
    standing: Standing | None = None,
    action_spreads: Mapping[int, float] | None = None,
    exploiters: Iterable[tuple[int, int]] = (),
) -> list[Finding]:
    """Findings and suspicions, the gravest first.

    `standing` is `standing_of` the last review. `exploiters` pairs each rated entrant that was made to beat
    another with its target.
    """
    standing = standing or {}
    findings = find_cycles(table, standing)
    for run in table.runs:
        findings += _review_run(Timeline(table, run), standing, action_spreads or {})
    for exploiter, target in exploiters:
        run_name = next((run.name for run in table.runs if target in run.checkpoints), None)
        findings += find_weakness(table, target, exploiter, run_name, standing)
    return sorted(findings, key=lambda found: (not found.confirmed, list(Kind).index(found.kind), -found.z))


def standing_of(findings: Iterable[Finding]) -> Standing:
    return {found.key: found.witness for found in findings if found.confirmed}


def gravest(run: Run, findings: Sequence[Finding], pick: int | None) -> tuple[Finding | None, bool]:
    """The finding of a review that keeps the run from being sound, and whether to go back to `pick` for it.

    That takes a fall that is certain and still goes on, and a pick from before it. A fall against one
    opponent will not do: sound runs have long ones while they change tactics.
    """
    position = {checkpoint: place for place, checkpoint in enumerate(run.kept.tolist())}
    own = [one for one in findings if one.run == run.name and (one.kind in ALARMS or one.sign is Sign.STUCK)]
    for found in own:
        late = [position[checkpoint] for checkpoint in found.late.tolist() if checkpoint in position]
        if found.confirmed and found.kind in FALLS and late and pick in position and position[pick] < late[0]:
            return found, True
    own.sort(key=lambda one: one.sign is not Sign.FELL_AGAINST_EXPLOITERS)
    return next((one for one in own if one.confirmed or one.z >= NOTABLE_Z), None), False


def _review_run(timeline: Timeline, standing: Standing, action_spreads: Mapping[int, float]) -> list[Finding]:
    run = timeline.run
    safety = measure_safety(run.kept, run.attacks)
    findings = find_fall(run.name, safety, standing) if safety else []
    if not _any_confirmed(findings, *FALLS):
        for found in find_declines(timeline, standing) + find_losses_to_own_past(timeline, standing):
            early, late = (np.flatnonzero(np.isin(run.kept, window)) for window in (found.early, found.late))
            # On its way to safe play, a run gives up the tricks that beat weak opponents.
            if not (safety and len(early) and len(late) and grew_safer(safety, early, late)):
                findings.append(found)
    if _any_confirmed(findings, *FALLS):
        findings = [_with_narrowing(one, run, action_spreads) for one in findings if one.kind in FALLS]
        findings = [max(findings, key=lambda one: one.confirmed)]
    else:
        findings += find_upsets(timeline, standing)
    if not _any_confirmed(findings, *FALLS, Kind.EXPLOITED):
        findings += find_plateau(timeline, standing)
    if not (safety and safety.telling):
        findings += find_blindness(timeline, standing)

    # Two rules may see the same thing. The first tells it best, and either may be the one that is sure.
    sure = {found.key for found in findings if found.confirmed}
    by_key = {found.key: replace(found, confirmed=found.key in sure) for found in reversed(findings)}
    return list(by_key.values())


def _with_narrowing(fall: Finding, run: Run, action_spreads: Mapping[int, float]) -> Finding:
    """A fall is a `collapse` if play narrowed over it. Narrowing alone is what all learning does."""
    entropies = _entropies(run.attacks)
    variety, least, lost = (entropies, 0, ENTROPY_LOST) if entropies else (action_spreads, 1, SPREAD_LOST)
    known = np.flatnonzero(np.isin(run.checkpoints, list(variety)))
    if not len(known):
        return fall
    along = np.interp(
        np.arange(len(run.checkpoints)), known, [variety[one] for one in run.checkpoints[known]]
    )
    # By where it has got to: play that breaks down can grow more varied before it narrows.
    before, after = (
        float(along[np.isin(run.checkpoints, ids)].mean()) for ids in (fall.early, fall.late[-1])
    )
    if before - after < lost * max(before - least, 0.1):
        return fall
    narrowed = ("entropy" if entropies else "action spread", before, after)
    return replace(fall, kind=Kind.COLLAPSE, key=f"{Kind.COLLAPSE}:{run.name}", narrowed=narrowed)


def _entropies(attacks: Sequence[Attacked]) -> dict[int, float]:
    return {one.checkpoint: one.entropy for one in attacks if one.entropy is not None}


def find_blindness(timeline: Timeline, standing: Standing) -> list[Finding]:
    """No outsider could show the run's overfitting, so silence must not be taken for health."""
    run, start = timeline.run, timeline.tail_start(_LATE_BLOCKS)
    late = timeline.ids[start:] if len(timeline.ids) else run.checkpoints[-1:]
    found = Finding(Kind.BLIND, Sign.NO_OUTSIDER, f"{Kind.BLIND}:{run.name}", run.name, late=late)
    if not len(run.outsiders):
        return [found]
    cells = timeline.foreign
    cells = cells.select(timeline.is_outsider[cells.opponent] & (cells.row >= start))
    column = np.unique(cells.opponent, return_inverse=True)[1]
    games, points, expected = (
        np.bincount(column, cells.games * x) for x in (1.0, cells.score, cells.expected)
    )
    score = (points + _IMAGINED_GAMES * ratio(expected, games)) / (games + _IMAGINED_GAMES)
    in_reach = np.abs(score - 0.5) <= (_BACK_IN_REACH if found.key in standing else IN_REACH)
    if games[in_reach].sum() >= FEWEST_GAMES:
        return []
    unmet = in_reach.any() or games.sum() < FEWEST_GAMES
    return [replace(found, sign=Sign.OUTSIDERS_UNMET if unmet else Sign.OUTSIDERS_OUT_OF_REACH)]


def _any_confirmed(findings: list[Finding], *kinds: Kind) -> bool:
    return any(found.confirmed and found.kind in kinds for found in findings)
