"""Leagues whose truth is known, played by coin flips under the server's own scheduling rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import Crosstable, Run
from matchyard.stats.guard.evidence import Evidence
from matchyard.stats.guard.findings import Finding
from matchyard.stats.guard.review import review, standing_of
from matchyard.stats.matchmaking import Matchmaker, pairing_games
from matchyard.stats.pairs import Floats, Integers, PairCounts
from matchyard.stats.ratings import elo_to_score, fit_ratings

SOUND_RUNS: Final = ("healthy", "flat", "saturated")
AILING_RUNS: Final = ("overfit", "exploited", "cycle")
DRAW_RATE: Final = 0.07
TURNING_POINT: Final = 0.6


@dataclass(frozen=True)
class Truth:
    """Outsiders have the first ids, and the checkpoints follow in step order."""

    scores: Floats  # Of each row against each column
    outsiders: Integers
    checkpoints: Integers

    @property
    def field_scores(self) -> Floats:
        return self.scores[np.ix_(self.checkpoints, self.outsiders)].mean(axis=1)

    def play(self, rng: np.random.Generator, one: Integers, other: Integers, games: Integers) -> PairCounts:
        first, second = np.minimum(one, other), np.maximum(one, other)
        score = self.scores[first, second]
        draw = DRAW_RATE * 4 * score * (1 - score)
        wins, draws, losses = rng.multinomial(
            games, np.stack([score - draw / 2, draw, 1 - score - draw / 2], -1)
        ).T
        sums = (games, wins, draws, losses, games, games, wins + draws / 2, wins + draws / 4)
        counts = PairCounts.from_columns(first, second, *sums)
        return counts.select(counts.matches > 0)


def invent_truth(
    kind: str,
    rng: np.random.Generator,
    checkpoints: int = 30,
    outsiders: int = 6,
    *,
    loss_elo: float | None = None,
    pair_noise_elo: float = 20.0,
    jitter_elo: float = 0.0,
) -> Truth:
    """A run that gains 300 Elo on itself, unless it is flat or cycles. An ailing one turns 60% of the way.

    From there an overfit run loses 100 Elo against every outsider, an exploited one 200 against the first.
    """
    progress = np.linspace(0, 1, checkpoints)
    own = {"flat": 0 * progress, "cycle": 0 * progress, "saturated": 1200 * np.sqrt(progress)}.get(
        kind, 300 * progress
    )
    centre = 0 if kind in ("flat", "cycle") else 150
    elo = np.concatenate(
        [centre + rng.uniform(-150, 150, outsiders), own + rng.normal(0, jitter_elo, checkpoints)]
    )
    lead = elo[:, None] - elo
    run = slice(outsiders, None)
    past_the_turn = np.maximum(progress - TURNING_POINT, 0)
    if kind in ("overfit", "exploited", "regressed"):
        lost = past_the_turn * (
            300 + (loss_elo or (200 if kind == "exploited" else 100)) / (1 - TURNING_POINT)
        )
        victors = slice({"overfit": outsiders, "exploited": 1}.get(kind))
        lead[run, victors] -= lost[:, None]
        lead[victors, run] += lost
    if kind == "cycle":
        lead[run, run] += (loss_elo or 120) * np.sin(
            2 * np.pi * (progress[:, None] - progress) * rng.uniform(1, 2)
        )
    noise = np.triu(rng.normal(0, pair_noise_elo, lead.shape), 1)
    return Truth(
        elo_to_score(lead + noise - noise.T), np.arange(outsiders), outsiders + np.arange(checkpoints)
    )


def crosstable(truth: Truth, pairs: PairCounts, seen: int | None = None) -> Crosstable:
    """Of an imported history, or with `seen` of a run in play that has got so far."""
    run = Run("run", truth.checkpoints[:seen], truth.outsiders, in_play=seen is not None)
    ratings = fit_ratings(pairs, np.concatenate([run.outsiders, run.checkpoints]), run.outsiders.tolist())
    return Crosstable(pairs, ratings, [run])


@dataclass
class LiveLeague:
    truth: Truth
    rng: np.random.Generator
    pairs: PairCounts = field(default_factory=lambda: PairCounts.from_rows([]))
    findings: list[Finding] = field(default_factory=list)
    ever_raised: set[str] = field(default_factory=set)

    def settle(self, seen: int) -> Crosstable:
        """Let in the first `seen` checkpoints, and play what is owed. The guard looks after every stage."""
        table = crosstable(self.truth, self.pairs, seen)
        ids, run = table.ratings.ids, table.runs[0]
        unplaced = ids[table.ratings.games == 0].tolist()
        while True:
            self.findings = review(table, standing_of(self.findings))
            self.ever_raised |= {found.kind for found in self.findings if found.confirmed}
            evidence = Evidence(self.pairs, ids)
            wanted = evidence.for_run(run, run.outsiders)
            matchmaker = Matchmaker(table.ratings, self.pairs, ids)
            unplaced = [entrant for entrant in unplaced if not matchmaker.is_placed(entrant)]
            for entrant in unplaced:
                for pairing in matchmaker.plan(entrant, 2, _involving(wanted, entrant)):
                    for opponent, games in pairing_games(pairing, entrant).items():
                        wanted[entrant][opponent] = wanted[entrant].get(opponent, 0) + games
            wanted = wanted or evidence.for_suspicions(
                found for found in self.findings if not found.confirmed
            )
            if not wanted:
                return table
            owed = [(one, other, np.ceil(games)) for one in wanted for other, games in wanted[one].items()]
            self.pairs += self.truth.play(self.rng, *np.array(owed, dtype=np.int64).T)
            table = crosstable(self.truth, self.pairs, seen)


def imported_history(truth: Truth, rng: np.random.Generator, shape: str, games: int) -> PairCounts:
    """Results that somebody else scheduled, about `games` for each checkpoint."""
    one, other = np.triu_indices(len(truth.scores), 1)
    is_own, lag = one >= len(truth.outsiders), other - one
    is_foreign = ~is_own & (other >= len(truth.outsiders))
    chances = {
        "round robin": np.ones(len(one)),
        "uneven": rng.lognormal(0, 1.5, len(one)),
        "neighbours": is_own * (lag <= 3) / 3 + is_foreign / len(truth.outsiders),
        "doubling": is_own * (lag & (lag - 1) == 0) + is_foreign,
    }[shape]
    counts = rng.poisson(chances / chances.sum() * games * len(truth.checkpoints))
    return truth.play(rng, one[counts > 0], other[counts > 0], counts[counts > 0])


def _involving(wanted: Mapping[int, Mapping[int, float]], entrant: int) -> dict[int, float]:
    theirs = {other: owed[entrant] for other, owed in wanted.items() if entrant in owed}
    return theirs | dict(wanted.get(entrant, {}))
