"""An entrant's results split by opponent, by seat and by the facts of a match, and ratings split by tag."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Final, NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from matchyard.results import Fact
from matchyard.stats.pairs import EMPTY_SEAT, Floats, Integers, PairCounts
from matchyard.stats.ratings import Z_95
from matchyard.wire.matches import MatchQuery
from matchyard_server.leagues.models import League
from matchyard_server.matches.columns import unpack_json
from matchyard_server.matches.queries import scan
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.web.leaderboard import Standing

# Unless all are asked for, reading stops after this many matches, or after batches of about this cost.
RECENT_MATCHES: Final = 5000
RECENT_COST: Final = 20_000
BATCH_COST: Final = 250  # In matches of other entrants, which are unpacked too
MOST_VALUES: Final = 8  # A number with more values than this is split into quarters.
MOST_FACTS: Final = 8


class Tally(NamedTuple):
    label: str
    games: float
    score: float

    @property
    def margin(self) -> float:
        """Half of the 95% interval, after Agresti and Coull, so that a perfect score has one too."""
        share = (self.score * self.games + 2) / (self.games + 4)
        return Z_95 * math.sqrt(share * (1 - share) / (self.games + 4))


class Record(NamedTuple):
    """Against one opponent."""

    opponent: int
    tally: Tally
    wins: int
    draws: int
    losses: int
    expected: float | None  # The score that the ratings predict


@dataclass
class Splits:
    matches: int = 0
    whole: bool = True  # False if older matches were left out
    tables: dict[str, list[Tally]] = field(default_factory=dict)


class TagRow(NamedTuple):
    tag: str
    versions: int
    best: Standing
    elo: float
    elo_without: float | None


def opponents_of(snapshot: Snapshot, entrant: int) -> Integers:
    pairs = snapshot.pairs
    met = ((pairs.first == entrant) | (pairs.second == entrant)) & (pairs.comparisons > 0)
    return np.asarray(pairs.first[met] + pairs.second[met] - entrant)


def records_of(
    snapshot: Snapshot, entrant: int, opponents: Integers, limit: int | None = None
) -> list[Record]:
    """Against these of the opponents that it has met, worst first."""
    ratings = snapshot.ratings
    rows = snapshot.pairs.find(entrant, opponents)
    met = PairCounts(*(column[rows] for column in snapshot.pairs.columns()))
    is_first = met.first == entrant
    wins, losses = np.where(is_first, (met.wins, met.losses), (met.losses, met.wins))
    scores = np.where(is_first, met.score, 1 - met.score)
    rated = np.isin(opponents, ratings.ids) & (entrant in ratings.ids)
    expected = np.full(len(met), None)
    if rated.any():
        expected[rated] = ratings.expected_score(entrant, opponents[rated])
    columns = (opponents, met.games, scores, wins, met.draws, losses, expected)
    order = np.argsort(scores, kind="stable")[:limit]
    return [
        Record(opponent, Tally(snapshot.entrants[opponent].name, games, score), *rest)
        for opponent, games, score, *rest in zip(*(column[order].tolist() for column in columns), strict=True)
        if opponent in snapshot.entrants
    ]


def splits_of(db: Session, league: League, query: MatchQuery, everything: bool) -> Splits:
    """By seat and by fact, over the rated matches of `query.entrant`, newest first."""
    splits, cost = Splits(), 0
    values: dict[str, list[Fact | None]] = defaultdict(list)
    scores: dict[str, list[Floats]] = defaultdict(list)
    for batch, matches in scan(db, league, query):
        if not everything and (splits.matches >= RECENT_MATCHES or cost >= RECENT_COST):
            splits.whole = False
            break
        cost += batch.size + BATCH_COST
        if not batch.rated:
            continue
        rows, seats, score = _scores(matches.entrants, matches.ranks, query)
        splits.matches += len(set(rows))
        facts = {name: [column[row] for row in rows] for name, column in unpack_json(batch.facts).items()}
        for name, column in {"Seat": seats, **facts}.items():
            values[name] += column
            scores[name].append(score)
    for name in list(values)[: 1 + MOST_FACTS]:
        if len(table := _tallies(values[name], np.concatenate(scores[name]))) > 1:
            splits.tables[name] = table
    return splits


def tag_rows(
    entrants: Iterable[tuple[int, Sequence[str]]], standings: Mapping[int, Standing]
) -> list[TagRow]:
    """`entrants` are ids with their tags. A tag is set against those of them that lack it. Best first."""
    tagged = defaultdict(list)
    count, total = 0, 0.0
    for entrant, tags in entrants:
        standing = standings.get(entrant)
        if standing and standing["games"] and standing["group"] == 0:
            count, total = count + 1, total + standing["elo"]
            for tag in set(tags):
                tagged[tag].append(standing)
    rows = []
    for tag, having in tagged.items():
        elo, lacking = fmean(standing["elo"] for standing in having), count - len(having)
        best = min(having, key=lambda standing: standing["rank"])
        rows.append(
            TagRow(tag, len(having), best, elo, (total - elo * len(having)) / lacking if lacking else None)
        )
    return sorted(rows, key=lambda row: (-row.elo, row.tag))


def _scores(
    entrants: np.ndarray, ranks: np.ndarray, query: MatchQuery
) -> tuple[list[int], list[int], Floats]:
    """For each seat that the entrant took: its match, its number, and the share of opponents that it beat."""
    rows, seats = np.nonzero(entrants == query.entrant)
    table = entrants[rows]
    others = (
        (table != query.entrant) & (table != EMPTY_SEAT)
        if query.opponent is None
        else table == query.opponent
    )
    points = (np.sign(ranks[rows] - ranks[rows, seats][:, None]) + 1) / 2
    met = others.any(axis=1)
    score = (points * others).sum(axis=1)[met] / others.sum(axis=1)[met]
    return rows[met].tolist(), (seats[met] + 1).tolist(), score


def _tallies(values: Sequence[Fact | None], scores: Floats) -> list[Tally]:
    counts = Counter(values)
    counts.pop(None, None)
    column = np.array(values, object)
    if any(isinstance(value, str) for value in counts):
        common = sorted((value for value, _ in counts.most_common(MOST_VALUES)), key=str)
        groups = {str(value): column == value for value in common}
    else:
        numbers = np.array(values, np.float64)  # None becomes NaN, which no group takes.
        tops = np.unique(numbers[~np.isnan(numbers)])
        if len(tops) > MOST_VALUES:
            tops = np.unique(np.nanquantile(numbers, [0.25, 0.5, 0.75, 1], method="lower"))
        spans = (
            (numbers > low) & (numbers <= top) for low, top in zip([-math.inf, *tops], tops, strict=False)
        )
        groups = {_span(numbers[inside]): inside for inside in spans if inside.any()}
    return [Tally(label, int(inside.sum()), float(scores[inside].mean())) for label, inside in groups.items()]


def _span(numbers: Floats) -> str:
    low, high = f"{numbers.min():.6g}", f"{numbers.max():.6g}"
    return low if low == high else f"{low} to {high}"
