"""Whether placed intervals hold the truth, and how well ratings predict a real league's unseen games."""

import argparse
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
import trueskill
from scipy.special import ndtr

from matchyard.stats.matchmaking import Matchmaker, Pairing, Placing
from matchyard.stats.pairs import Floats, Integers, PairCounts, count_pairs
from matchyard.stats.posterior import MODEL, SPREAD
from matchyard.stats.ratings import Z_95, Ratings, fit_ratings

from benchmarks.report import report
from tests.support import OUTSIDE_DATA

DRAW_MARGIN: Final = 0.5  # About 7% draws between equals
ANCHORS: Final = range(6)
MOST_STAGES: Final = 50
FOLDS: Final = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--newcomers", type=int, default=2000)
    parser.add_argument(
        "--history", type=Path, default=OUTSIDE_DATA / "samples/psyleague/real-2p/psyleague.games"
    )
    arguments = parser.parse_args()
    for seats in (2, 3, 4):
        print(f"{arguments.newcomers} newcomers to simulated leagues of 100, with {seats} seats")
        placings = place_newcomers(seats, arguments.newcomers, entrants=100, seed=seats)
        report(
            "95% intervals that hold the truth",
            100 * np.mean([one.covered for one in placings]),
            "%",
            at_least=94,
        )
        report("Matches, mean", np.mean([one.matches for one in placings]))
        report("Stages, mean", np.mean([one.stages for one in placings]))
        report("Fewest opponents", min(one.opponents for one in placings), at_least=12)
    if arguments.history.exists():
        losses = five_fold_log_losses(*read_history(arguments.history))
        print("Five-fold log loss on a psyleague history")
        report("Online TrueSkill, with the package's defaults", losses.online_default)
        report("Online TrueSkill, with the true draw rate and no drift", losses.online_tuned)
        report("Matchyard", losses.ours, at_most=round(losses.online_tuned, 3))


def play_by_the_model(skills: Floats, players: Integers, rng: np.random.Generator) -> Integers:
    """Ranks. Performances within the draw margin of the one above tie with it."""
    performance = skills[players] + rng.normal(0, MODEL.beta, players.shape)
    order = np.argsort(-performance, axis=1)
    gaps = -np.diff(np.take_along_axis(performance, order, 1), prepend=np.inf)
    return np.take_along_axis(np.cumsum(gaps > DRAW_MARGIN, axis=1), np.argsort(order, axis=1), 1)


@dataclass
class ModelLeague:
    skills: Floats
    seats: int
    rng: np.random.Generator
    placing: Placing = field(default_factory=Placing)
    pairs: PairCounts = field(default_factory=lambda: PairCounts.from_rows([]))
    ratings: Ratings | None = None
    matches: int = 0

    def place(self, newcomers: Sequence[int]) -> int:
        """They join all who have lower ids. Returns the stages that it took."""
        size, waiting = max(newcomers) + 1, list(newcomers)
        for stage in range(MOST_STAGES):
            matchmaker = self.refit(size)
            if not (waiting := [entrant for entrant in waiting if not matchmaker.is_placed(entrant)]):
                return stage
            self.play(pairing for entrant in waiting for pairing in matchmaker.plan(entrant, self.seats))
        return MOST_STAGES

    def refit(self, size: int) -> Matchmaker:
        self.ratings = fit_ratings(self.pairs, range(size), ANCHORS, self.ratings)
        return Matchmaker(self.ratings, self.pairs, range(size), self.placing)

    def play(self, pairings: Iterable[Pairing]) -> None:
        rounds = [
            np.tile([np.roll(one.players, shift) for shift in range(self.seats)], (one.rounds, 1))
            for one in pairings
        ]
        players = np.concatenate([np.zeros((0, self.seats), np.int64), *rounds])
        ranks = play_by_the_model(self.skills, players, self.rng)
        self.pairs += count_pairs(players, ranks, np.arange(len(players)) // self.seats)
        self.matches += len(players)


class Placement(NamedTuple):
    covered: bool
    elo_error: float
    matches: int
    stages: int
    opponents: int


def place_newcomers(seats: int, count: int, entrants: int, seed: int) -> list[Placement]:
    """Each is about as strong as somebody in the league. Its error is against the mean of its opponents."""
    rng, placings = np.random.default_rng(seed), []
    for number in range(count):
        if number % 100 == 0:
            settled = ModelLeague(rng.normal(25, 4, entrants), seats, rng)
            settled.place(range(entrants))
        skills = np.append(settled.skills, rng.choice(settled.skills) + rng.normal(0, 0.5))
        league = ModelLeague(skills, seats, rng, pairs=settled.pairs, ratings=settled.ratings)
        stages, ratings = league.place([entrants]), league.ratings
        games = league.pairs.between(entrants, ratings.ids)[0]
        errors = ratings.mu - skills
        covered = abs(errors[-1] - np.average(errors, weights=games)) <= Z_95 * ratings.sigma[-1]
        placings.append(
            Placement(covered, ratings.elo_error[-1], league.matches, stages, np.count_nonzero(games))
        )
    return placings


class LogLosses(NamedTuple):
    ours: float
    online_default: float
    online_tuned: float


def read_history(path: Path) -> tuple[Integers, Integers]:
    games = list(map(json.loads, path.read_text().splitlines()))
    players = np.unique([game["players"] for game in games], return_inverse=True)[1]
    return players.reshape(-1, 2), np.array([game["ranks"] for game in games])


def five_fold_log_losses(players: Integers, ranks: Integers) -> LogLosses:
    """Of win, draw or loss, in games that the ratings have not seen."""
    fold, size = np.random.default_rng(0).permutation(len(players)) % FOLDS, players.max() + 1
    losses = []
    for unseen in (fold == number for number in range(FOLDS)):
        seen_players, seen_ranks = players[~unseen], ranks[~unseen]
        ratings = fit_ratings(count_pairs(seen_players, seen_ranks), range(size))
        models = [(ratings.mu, np.zeros(size), ratings.draw_margin)]
        draw_rate = np.mean(seen_ranks[:, 0] == seen_ranks[:, 1])
        for package in (trueskill.TrueSkill(), trueskill.TrueSkill(tau=0, draw_probability=draw_rate)):
            online = [package.create_rating()] * size
            for (one, other), match_ranks in zip(seen_players, seen_ranks, strict=True):
                (online[one],), (online[other],) = package.rate(
                    [(online[one],), (online[other],)], match_ranks
                )
            mu, sigma = np.array([(rating.mu, rating.sigma) for rating in online]).T
            models.append((mu, sigma, trueskill.calc_draw_margin(package.draw_probability, 2, package)))
        losses.append([_log_loss(*model, players[unseen], ranks[unseen]) for model in models])
    return LogLosses(*np.mean(losses, axis=0))


def _log_loss(mu: Floats, sigma: Floats, margin: float, players: Integers, ranks: Integers) -> float:
    lead, spread = (
        mu[players[:, 0]] - mu[players[:, 1]],
        np.sqrt(SPREAD**2 + (sigma[players] ** 2).sum(axis=1)),
    )
    win, loss = ndtr((lead - margin) / spread), ndtr((-lead - margin) / spread)
    chance = np.select([ranks[:, 0] < ranks[:, 1], ranks[:, 0] > ranks[:, 1]], [win, loss], 1 - win - loss)
    return float(-np.log(chance).mean())


if __name__ == "__main__":
    main()
