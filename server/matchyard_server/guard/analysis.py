"""A snapshot as the guard sees it, with whatever has been worked out about it so far."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from sqlalchemy import select

from matchyard.errors import NotFoundError
from matchyard.stats.guard.attacks import Attacked, Safety, measure_safety
from matchyard.stats.guard.crosstable import Crosstable, Run
from matchyard.stats.guard.estimates import Estimates, estimate_scores
from matchyard.stats.guard.evidence import OwedGames
from matchyard.stats.guard.pick import Contest, hold_contest, weigh_safety
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.ratings import Z_95
from matchyard.wire.entrants import Status
from matchyard_server.context import Server
from matchyard_server.guard.evidence import routine_games
from matchyard_server.guard.models import Attack
from matchyard_server.guard.outsiders import Relations, find_runs, load_relations
from matchyard_server.ratings.snapshot import Snapshot


class Analysis:
    def __init__(self, snapshot: Snapshot, relations: Relations, attacks: Iterable[Attack] = ()) -> None:
        self.snapshot, self.relations = snapshot, relations
        self.attacks: dict[str, list[Attack]] = defaultdict(list)  # By run
        for attack in attacks:
            if (target := snapshot.entrants.get(attack.target_id)) and target.run:
                self.attacks[target.run].append(attack)
        self.runs = {
            name: replace(run, attacks=scores_of(self.attacks[name]))
            for name, run in find_runs(snapshot, relations).items()
        }
        self._timelines: dict[str, Timeline] = {}
        self._estimates: dict[str, Estimates] = {}
        self._contests: dict[str, Contest] = {}

    @cached_property
    def table(self) -> Crosstable:
        return Crosstable(self.snapshot.pairs, self.snapshot.ratings, list(self.runs.values()))

    @cached_property
    def exploiters(self) -> list[tuple[int, int]]:
        """Each with its target, where both are rated."""
        entrants = self.snapshot.entrants
        return [
            pair
            for pair in self.relations.exploiters
            if all(i in entrants and entrants[i].listed for i in pair)
        ]

    @cached_property
    def owed(self) -> dict[str | None, OwedGames]:
        return routine_games(self.snapshot, self.runs, self.exploiters)

    def is_building(self, run: str) -> bool:
        return any(
            entry.run == run and entry.status == Status.BUILDING and not entry.candidate
            for entry in self.snapshot.entrants.values()
        )

    def run(self, name: str) -> Run:
        if name not in self.runs:
            if self.is_building(name):
                raise NotFoundError(f"The run {name} is still being built. Try again in a moment.")
            known = ", ".join(list(self.runs)[:20])
            hint = f"Its runs are: {known}." if known else "It has none: a checkpoint is named RUN@STEP."
            raise NotFoundError(
                f"The league has no run named {name!r} with a checkpoint that can be rated. {hint}"
            )
        return self.runs[name]

    def timeline(self, name: str) -> Timeline:
        if name not in self._timelines:
            self._timelines[name] = Timeline(self.table, self.run(name))
        return self._timelines[name]

    def estimates(self, name: str) -> Estimates:
        if name not in self._estimates:
            self._estimates[name] = estimate_scores(self.timeline(name))
        return self._estimates[name]

    def ladder_contest(self, name: str) -> Contest:
        """As if nothing had been attacked."""
        if name not in self._contests:
            if not len(self.timeline(name).ids):
                raise NotFoundError(f"No checkpoint of {name} has played a match yet.")
            self._contests[name] = hold_contest(self.timeline(name), self.estimates(name))
        return self._contests[name]

    def contest(self, name: str) -> Contest:
        return weigh_safety(self.ladder_contest(name), self.run(name))

    def safety(self, name: str) -> Safety | None:
        return measure_safety(self.run(name).kept, self.run(name).attacks)

    def name(self, entrant: int) -> str:
        return self.snapshot.entrants[int(entrant)].name

    def party_name(self, entrant: int) -> str:
        """A checkpoint goes by the name of its run."""
        entry = self.snapshot.entrants[int(entrant)]
        return entry.run or entry.name

    def step(self, checkpoint: int) -> int:
        return self.snapshot.entrants[int(checkpoint)].step or 0


def is_warm(attacks: Sequence[Attack]) -> bool:
    """After the first round, a run's exploiters all start from their targets' weights, or none does."""
    answers = {attack.can_warm for attack in attacks} - {None}
    return answers == {True}


def comparable(attacks: Sequence[Attack]) -> list[Attack]:
    warm = is_warm(attacks)
    return [attack for attack in attacks if attack.warm == (warm and attack.round > 0)]


def scores_of(attacks: Sequence[Attack]) -> list[Attacked]:
    return [
        Attacked(
            one.target_id, one.round, test["score"], test["margin"] / Z_95, test["learnt"], test["entropy"]
        )
        for one in comparable(attacks)
        if (test := one.test)
    ]


class Analyses(dict[int, Analysis]):
    """The newest of each league."""

    def __init__(self, _server: Server) -> None:
        super().__init__()


def analysis_of(server: Server, snapshot: Snapshot) -> Analysis:
    newest = server.part(Analyses)
    kept = newest.get(snapshot.league_id)
    if kept is not None and kept.snapshot is snapshot:
        return kept
    with server.reading() as db:
        attacks = db.scalars(select(Attack).filter_by(league_id=snapshot.league_id))
        analysis = Analysis(snapshot, load_relations(db, snapshot.league_id), attacks)
    if kept is None or kept.snapshot.revision < snapshot.revision:
        newest[snapshot.league_id] = analysis
    return analysis
