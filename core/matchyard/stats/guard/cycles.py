"""Finds real rock-paper-scissors: among entrants, and again among blocks of runs, which serves thin data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path

from matchyard.stats.guard.crosstable import Crosstable
from matchyard.stats.guard.declines import probit
from matchyard.stats.guard.findings import (
    CLEAR_Z,
    SUSPICION_Z,
    Finding,
    Kind,
    Link,
    Sign,
    Standing,
    needed_z,
)
from matchyard.stats.pairs import Floats, Integers

WINNING_SCORE: Final = 0.55
FEWEST_EDGE_GAMES: Final = 20

_MOST_EDGES_TRIED: Final = 300  # The most surprising. A cycle cannot be clear without one such edge
_MOST_LONG_TRIES: Final = 10
_LONGEST: Final = 6
_MOST_KEPT: Final = 500
_MOST_FINDINGS: Final = 10
_MOST_SUSPICIONS: Final = 2


@dataclass(frozen=True)
class _Cycle:
    graph: "_Graph"
    nodes: tuple[int, ...]
    z: float
    confirmed: bool
    key: str | None = None  # Of the standing finding that it bears out


def find_cycles(table: Crosstable, pair_noise: Floats, standing: Standing) -> list[Finding]:
    """`pair_noise` is, by place, how far an entrant's pairs harmlessly stray from the ratings."""
    weight = table.weight(table.pairs.games, np.maximum(pair_noise[table.first], pair_noise[table.second]))
    graphs = [_Graph(table, weight, np.arange(len(table.block)))]
    if len(np.unique(table.block)) < len(table.block):
        graphs.append(_Graph(table, weight, table.block))
    cycles = [cycle for graph in graphs for cycle in (*graph.still_standing(standing), *graph.search())]
    cycles.sort(key=lambda cycle: -cycle.z)
    groups = _merge(table, [cycle for cycle in cycles if cycle.confirmed])[:_MOST_FINDINGS]
    named = {table.party[node] for group in groups for cycle in group for node in cycle.nodes}
    doubts = [
        cycle for cycle in cycles if not cycle.confirmed and named.isdisjoint(table.party[list(cycle.nodes)])
    ]
    return [_finding(table, group) for group in groups + [[cycle] for cycle in doubts[:_MOST_SUSPICIONS]]]


class _Graph:
    """Results between nodes, which `node_of` gives for each place. Each edge points from the winner."""

    def __init__(self, table: Crosstable, weight: Floats, node_of: Integers) -> None:
        self.table, self.node_of, self._size = table, node_of, len(node_of)
        pairs, one, other = table.pairs, node_of[table.first], node_of[table.second]
        score, expected, games = pairs.score, table.expected, pairs.games
        decided = (pairs.wins + pairs.losses) / pairs.comparisons
        if (node_of != np.arange(self._size)).any():
            flip = one > other
            keys, edge = np.unique(
                np.minimum(one, other) * self._size + np.maximum(one, other), return_inverse=True
            )
            total = np.bincount(edge, weight).astype(np.float64)
            score, expected = (
                np.bincount(edge, weight * np.abs(flip - x)) / total for x in (score, expected)
            )
            decided = np.bincount(edge, weight * decided) / total
            one, other = np.divmod(keys, self._size)
            games, weight = np.bincount(edge, games).astype(np.float64), total
        rows = np.flatnonzero((games >= FEWEST_EDGE_GAMES) & (one != other))
        one, other, games, weight, score, expected, decided = (
            column[rows] for column in (one, other, games, weight, score, expected, decided)
        )
        flip = score < 0.5
        self.winner, self.loser = np.where(flip, other, one), np.where(flip, one, other)
        self.score: Floats = np.abs(flip - score)
        shrunk = (self.score * games + 0.5) / (games + 1)
        self.error: Floats = np.sqrt(shrunk * (1 - shrunk) / weight)
        # Around a loop, transitive leads cancel. Those of blocks do only once the ratings' part is taken out.
        self.surplus: Floats = probit(shrunk) - probit(np.abs(flip - expected))
        self.variance: Floats = self.error**2 * 2 * np.pi * np.exp(probit(shrunk) ** 2)
        self.clear = (self.score >= WINNING_SCORE) & (
            (2 * self.score - 1) * games >= 2 * np.sqrt(decided * games)
        )

    def search(self) -> list[_Cycle]:
        surprise = np.where(self.clear, self.surplus / np.sqrt(self.variance), 0.0)
        seeds = np.argsort(-surprise, kind="stable")[:_MOST_EDGES_TRIED]
        seeds = seeds[surprise[seeds] >= 1]
        if not len(seeds):
            return []
        triangles = self._judge(self._triangles(seeds))
        if any(cycle.confirmed for cycle in triangles):
            return triangles
        return triangles + [
            cycle for ring in self._longer(seeds[:_MOST_LONG_TRIES]) for cycle in self._judge(ring[None])
        ]

    def still_standing(self, standing: Standing) -> list[_Cycle]:
        cycles = []
        for key, witness in standing.items():
            if key.startswith(Kind.CYCLE) and np.isin(witness, self.table.ratings.ids).all():
                nodes = self.node_of[self.table.ratings.index(np.array(witness))]
                edges = self.edges(nodes)
                if (edges >= 0).all() and (z := float(self._z(edges))) >= CLEAR_Z:
                    cycles.append(_Cycle(self, tuple(nodes.tolist()), z, confirmed=True, key=key))
        return cycles

    def edges(self, rings: Integers) -> Integers:
        """The edge from each node to the next along the last axis, or -1 where there is none."""
        numbers = self._numbered[rings.ravel(), np.roll(rings, -1, -1).ravel()]
        return np.asarray(numbers.reshape(rings.shape) - 1)

    def _triangles(self, seeds: Integers) -> Integers:
        beaten, beaters = self._wins[self.loser[seeds]], self._wins.T.tocsr()[self.winner[seeds]]
        closing = beaten.multiply(beaters).tocoo()
        rings = np.column_stack(
            [self.winner[seeds][closing.row], self.loser[seeds][closing.row], closing.col]
        )
        turned = (rings.argmin(axis=1)[:, None] + np.arange(3)) % 3
        return np.asarray(np.unique(np.take_along_axis(rings, turned, axis=1), axis=0))

    def _longer(self, seeds: Integers) -> list[Integers]:
        """The shortest way back around each edge. A run that met only a few of its past has no triangles."""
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

    def _judge(self, rings: Integers) -> list[_Cycle]:
        if not len(rings):
            return []
        z = self._z(self.edges(rings))
        degree = 2 * len(self.winner) / len(np.union1d(self.winner, self.loser))
        needed = needed_z(self._triangles_played * degree ** (rings.shape[1] - 3))
        # Among thousands of triangles, some always reach the usual bar for a suspicion.
        best = np.argsort(-z, kind="stable")[:_MOST_KEPT]
        best = best[z[best] >= max(SUSPICION_Z, needed - 1.5)]
        return [_Cycle(self, tuple(rings[i].tolist()), float(z[i]), bool(z[i] >= needed)) for i in best]

    def _z(self, edges: Integers) -> Floats:
        return np.asarray(self.surplus[edges].sum(axis=-1) / np.sqrt(self.variance[edges].sum(axis=-1)))

    @cached_property
    def _triangles_played(self) -> float:
        """Exact for a round robin, and otherwise too many: the pairs of each node's busier neighbours."""
        degree = np.bincount(np.concatenate([self.winner, self.loser]), minlength=self._size)
        rank = np.argsort(np.argsort(degree, kind="stable"))
        busier = np.bincount(np.minimum(rank[self.winner], rank[self.loser]))
        return float(np.sum(busier * (busier - 1) / 2))

    @cached_property
    def _numbered(self) -> Any:
        numbers = np.arange(1, len(self.winner) + 1)
        return sparse.csr_array((numbers, (self.winner, self.loser)), shape=(self._size, self._size))

    @cached_property
    def _wins(self) -> Any:
        ends = (self.winner[self.clear].astype(np.int32), self.loser[self.clear].astype(np.int32))
        return sparse.csr_array((np.ones(len(ends[0])), ends), shape=(self._size, self._size))


def _merge(table: Crosstable, cycles: list[_Cycle]) -> list[list[_Cycle]]:
    """Group the cycles that share an entrant or a run, keeping their order."""
    if not cycles:
        return []
    links = table.party[np.array([(cycle.nodes[0], node) for cycle in cycles for node in cycle.nodes])]
    shared = sparse.coo_array((np.ones(len(links)), links.T), shape=(len(table.party),) * 2)
    label = connected_components(shared, directed=False)[1]
    groups: dict[int, list[_Cycle]] = {}
    for cycle in cycles:
        groups.setdefault(label[table.party[cycle.nodes[0]]], []).append(cycle)
    return list(groups.values())


def _finding(table: Crosstable, group: list[_Cycle]) -> Finding:
    clearest, ids = group[0], table.ratings.ids
    graph = clearest.graph
    run_of = {table.party[table.ratings.index(run.checkpoints[0])]: run for run in table.runs}
    ring = []
    for node, edge in zip(clearest.nodes, graph.edges(np.array(clearest.nodes)), strict=True):
        members = run.checkpoints if (run := run_of.get(table.party[node])) else ids[[node]]
        members = members[graph.node_of[table.ratings.index(members)] == node]
        ring.append(Link(members, float(graph.score[edge]), float(graph.error[edge])))
    witness = tuple(int(link.entrants[len(link.entrants) // 2]) for link in ring)
    runs = [run_of[party].name for party in table.party[list(clearest.nodes)] if party in run_of]
    nodes = dict.fromkeys(node for cycle in group for node in cycle.nodes)
    return Finding(
        Kind.CYCLE,
        Sign.CYCLE,
        key=min((cycle.key for cycle in group if cycle.key), default=f"{Kind.CYCLE}:{min(witness)}"),
        run=max(runs, key=runs.count, default=None),
        confirmed=clearest.confirmed,
        late=ids[list(nodes)],
        z=clearest.z,
        ring=tuple(ring),
        witness=witness,
    )
