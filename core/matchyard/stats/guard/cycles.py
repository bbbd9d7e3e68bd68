"""Finds real rock-paper-scissors among entrants that are no checkpoints. A run's own is in `upsets`."""

from typing import Any, Final

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path

from matchyard.stats.guard.crosstable import Crosstable, probit
from matchyard.stats.guard.findings import CLEAR_Z, SUSPICION_Z, Finding, Kind, Sign, Standing, needed_z
from matchyard.stats.pairs import Floats, Integers

WINNING_SCORE: Final = 0.55
FEWEST_EDGE_GAMES: Final = 20

_MOST_EDGES_TRIED: Final = 300  # The most surprising. A cycle cannot be clear without one such edge
_MOST_LONG_TRIES: Final = 10
_LONGEST: Final = 6
_MOST_KEPT: Final = 500
_MOST_FINDINGS: Final = 10


def find_cycles(table: Crosstable, standing: Standing) -> list[Finding]:
    """The clearest of each set of cycles that share entrants, or else the strongest suspicion."""
    graph = _Wins(table)
    cycles = sorted([*graph.still_standing(standing), *graph.search()], key=lambda cycle: -cycle.z)
    sure = [cycle for cycle in cycles if cycle.confirmed]
    if not sure:
        return cycles[:1]
    links = table.ratings.index(np.array([(cycle.late[0], node) for cycle in sure for node in cycle.late]))
    shared = sparse.coo_array((np.ones(len(links)), links.T), shape=(len(table.party),) * 2)
    label = connected_components(shared, directed=False)[1]
    groups: dict[int, list[Finding]] = {}
    for cycle in sure:
        groups.setdefault(label[table.ratings.index(cycle.late[0])], []).append(cycle)
    return [
        group[0].graded(
            key=min((cycle.key for cycle in group if cycle.key in standing), default=group[0].key),
            late=np.array(list(dict.fromkeys(node for cycle in group for node in cycle.witness))),
        )
        for group in list(groups.values())[:_MOST_FINDINGS]
    ]


class _Wins:
    """A graph of places, in which each edge points from the winner."""

    def __init__(self, table: Crosstable) -> None:
        self.ratings, pairs, size = table.ratings, table.pairs, len(table.party)
        lone = ~table.marks(np.concatenate([table.ratings.ids[:0], *(run.checkpoints for run in table.runs)]))
        rows = np.flatnonzero((pairs.games >= FEWEST_EDGE_GAMES) & lone[table.first] & lone[table.second])
        one, other, games, flip = (
            table.first[rows],
            table.second[rows],
            pairs.games[rows],
            pairs.score[rows] < 0.5,
        )
        self.winner, self.loser = np.where(flip, other, one), np.where(flip, one, other)
        self.score: Floats = np.abs(flip - pairs.score[rows])
        shrunk = (self.score * games + 0.5) / (games + 1)
        self.error: Floats = np.sqrt(shrunk * (1 - shrunk) / table.weight(games))
        # Around a loop, transitive leads cancel.
        self.surplus: Floats = probit(shrunk) - probit(np.abs(flip - table.expected[rows]))
        self.variance: Floats = self.error**2 * 2 * np.pi * np.exp(probit(shrunk) ** 2)
        decided = games * (1 - pairs.draws[rows] / pairs.comparisons[rows])
        self.clear = (self.score >= WINNING_SCORE) & ((2 * self.score - 1) * games >= 2 * np.sqrt(decided))
        self._numbers: Any = sparse.csr_array(
            (np.arange(len(rows)) + 1, (self.winner, self.loser)), (size, size)
        )
        ends = (self.winner[self.clear].astype(np.int32), self.loser[self.clear].astype(np.int32))
        self._wins: Any = sparse.csr_array((np.ones(len(ends[0])), ends), (size, size))

    def search(self) -> list[Finding]:
        surprise = np.where(self.clear, self.surplus / np.sqrt(self.variance), 0.0)
        seeds = np.argsort(-surprise, kind="stable")[:_MOST_EDGES_TRIED]
        seeds = seeds[surprise[seeds] >= 1]
        if not len(seeds):
            return []
        found = self._judge(self._triangles(seeds))
        if not any(cycle.confirmed for cycle in found):
            found += [
                one for ring in self._longer(seeds[:_MOST_LONG_TRIES]) for one in self._judge(ring[None])
            ]
        return found

    def still_standing(self, standing: Standing) -> list[Finding]:
        cycles = []
        for key, witness in standing.items():
            if key.startswith(Kind.CYCLE) and len(witness) > 2 and np.isin(witness, self.ratings.ids).all():
                nodes = self.ratings.index(np.array(witness))
                if (self._edges(nodes) >= 0).all() and self._z(nodes) >= CLEAR_Z:
                    cycles.append(self._finding(nodes, confirmed=True).graded(key=key))
        return cycles

    def _triangles(self, seeds: Integers) -> Integers:
        closing = self._wins[self.loser[seeds]].multiply(self._wins.T.tocsr()[self.winner[seeds]]).tocoo()
        rings = np.column_stack(
            [self.winner[seeds][closing.row], self.loser[seeds][closing.row], closing.col]
        )
        turned = (rings.argmin(axis=1)[:, None] + np.arange(3)) % 3
        return np.asarray(np.unique(np.take_along_axis(rings, turned, axis=1), axis=0))

    def _longer(self, seeds: Integers) -> list[Integers]:
        """The shortest way back around each edge."""
        steps, previous = shortest_path(
            self._wins, "D", unweighted=True, indices=self.loser[seeds], return_predecessors=True
        )
        rings = []
        for row, winner in enumerate(self.winner[seeds]):
            if 3 <= steps[row, winner] < _LONGEST:
                ring = [winner]
                while previous[row, ring[-1]] >= 0:
                    ring.append(previous[row, ring[-1]])
                rings.append(np.array(ring[::-1]))
        return rings

    def _judge(self, rings: Integers) -> list[Finding]:
        if not len(rings):
            return []
        # The triangles played are at most the pairs of each node's busier neighbours.
        degree = np.bincount(np.concatenate([self.winner, self.loser]))
        rank = np.argsort(np.argsort(degree, kind="stable"))
        busier = np.bincount(np.minimum(rank[self.winner], rank[self.loser]))
        needed = needed_z(
            np.sum(busier * (busier - 1) / 2) * degree[degree > 0].mean() ** (rings.shape[1] - 3)
        )
        # Among thousands of triangles, some always reach the usual bar for a suspicion.
        z = self._z(rings)
        best = np.argsort(-z, kind="stable")[:_MOST_KEPT]
        return [
            self._finding(rings[i], bool(z[i] >= needed))
            for i in best[z[best] >= max(SUSPICION_Z, needed - 1.5)]
        ]

    def _finding(self, nodes: Integers, confirmed: bool) -> Finding:
        ids, edges = self.ratings.ids[nodes], self._edges(nodes)
        return Finding(
            Kind.CYCLE,
            Sign.RING,
            f"{Kind.CYCLE}:{ids.min()}",
            None,
            confirmed,
            late=ids,
            z=float(self._z(nodes)),
            ring=tuple(zip(self.score[edges].tolist(), self.error[edges].tolist(), strict=True)),
            witness=tuple(ids.tolist()),
        )

    def _edges(self, rings: Integers) -> Integers:
        """The edge from each node to the next along the last axis, or -1 where there is none."""
        return np.asarray(
            self._numbers[rings.ravel(), np.roll(rings, -1, -1).ravel()].reshape(rings.shape) - 1
        )

    def _z(self, rings: Integers) -> Floats:
        edges = self._edges(rings)
        return np.asarray(self.surplus[edges].sum(axis=-1) / np.sqrt(self.variance[edges].sum(axis=-1)))
