"""Runs every check on a league."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from matchyard.stats.guard.blindness import find_blindness
from matchyard.stats.guard.collapse import Behaviour, find_collapse
from matchyard.stats.guard.crosstable import PAIR_NOISE, Crosstable
from matchyard.stats.guard.cycles import find_cycles
from matchyard.stats.guard.declines import find_declines
from matchyard.stats.guard.findings import Finding, Kind, Standing
from matchyard.stats.guard.plateaus import find_plateau
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.guard.upsets import find_losses_beyond_ratings, find_losses_to_own_past, find_weakness


def review(
    table: Crosstable,
    standing: Standing | None = None,
    behaviour: Behaviour | None = None,
    exploiters: Iterable[tuple[int, int]] = (),
) -> list[Finding]:
    """Findings and suspicions, the gravest first.

    `standing` is `standing_of` the last review. `exploiters` pairs each entrant that was made to beat
    another with its target.
    """
    standing = standing or {}
    findings, pair_noise = [], np.full(len(table.party), PAIR_NOISE)
    for run in table.runs:
        timeline = Timeline(table, run)
        findings += _review_run(timeline, standing, behaviour)
        pair_noise[timeline.places] = timeline.pair_noise
    findings += find_cycles(table, pair_noise, standing)
    for exploiter, target in exploiters:
        run_name = next((run.name for run in table.runs if target in run.checkpoints), None)
        findings += find_weakness(table, target, exploiter, run_name, standing)
    return sorted(findings, key=lambda found: (not found.confirmed, list(Kind).index(found.kind), -found.z))


def standing_of(findings: Iterable[Finding]) -> Standing:
    return {found.key: found.witness for found in findings if found.confirmed}


def _review_run(timeline: Timeline, standing: Standing, behaviour: Behaviour | None) -> list[Finding]:
    findings = find_declines(timeline, standing) + find_losses_to_own_past(timeline, standing)
    if not _any_confirmed(findings, Kind.OVERFIT, Kind.REGRESSED):
        findings += find_losses_beyond_ratings(timeline, standing)
    if not _any_confirmed(findings, Kind.OVERFIT, Kind.REGRESSED, Kind.EXPLOITED):
        findings += find_plateau(timeline, standing)
    if behaviour:
        findings += find_collapse(timeline, behaviour, standing)
    findings += find_blindness(timeline, standing)

    # Two rules may see the same thing. The first tells it best, and either may be the one that is sure.
    sure = {found.key for found in findings if found.confirmed}
    by_key = {found.key: replace(found, confirmed=found.key in sure) for found in reversed(findings)}
    return list(by_key.values())


def _any_confirmed(findings: list[Finding], *kinds: Kind) -> bool:
    return any(found.confirmed and found.kind in kinds for found in findings)
