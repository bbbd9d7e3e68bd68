"""A snapshot as the guard sees it, with whatever has been worked out about it so far."""

from functools import cached_property

from matchyard.errors import NotFoundError
from matchyard.stats.guard.crosstable import Crosstable, Run
from matchyard.stats.guard.evidence import Debts
from matchyard.stats.guard.field import Field, survey_field
from matchyard.stats.guard.pick import Contest, hold_contest
from matchyard.stats.guard.timeline import Timeline
from matchyard.wire.entrants import Status
from matchyard_server.context import Server
from matchyard_server.guard.evidence import routine_debts
from matchyard_server.guard.outsiders import Ties, find_runs, load_ties
from matchyard_server.ratings.snapshot import Snapshot


class Outlook:
    def __init__(self, snapshot: Snapshot, ties: Ties) -> None:
        self.snapshot, self.ties = snapshot, ties
        self.runs = find_runs(snapshot, ties)
        self._timelines: dict[str, Timeline] = {}
        self._fields: dict[str, Field] = {}
        self._contests: dict[str, Contest] = {}

    @cached_property
    def table(self) -> Crosstable:
        return Crosstable(self.snapshot.pairs, self.snapshot.ratings, list(self.runs.values()))

    @cached_property
    def exploiters(self) -> list[tuple[int, int]]:
        """Each with its target, where both are rated."""
        entrants = self.snapshot.entrants
        return [
            pair for pair in self.ties.exploiters if all(i in entrants and entrants[i].listed for i in pair)
        ]

    @cached_property
    def debts(self) -> dict[str | None, Debts]:
        return routine_debts(self.snapshot, self.runs, self.exploiters)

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

    def field(self, name: str) -> Field:
        if name not in self._fields:
            self._fields[name] = survey_field(self.timeline(name))
        return self._fields[name]

    def contest(self, name: str) -> Contest:
        if name not in self._contests:
            if not len(self.timeline(name).ids):
                raise NotFoundError(f"No checkpoint of {name} has played a match yet.")
            self._contests[name] = hold_contest(self.timeline(name), self.field(name))
        return self._contests[name]

    def name(self, entrant: int) -> str:
        return self.snapshot.entrants[int(entrant)].name

    def party_name(self, entrant: int) -> str:
        """A checkpoint goes by the name of its run."""
        entry = self.snapshot.entrants[int(entrant)]
        return entry.run or entry.name

    def step(self, checkpoint: int) -> int:
        return self.snapshot.entrants[int(checkpoint)].step or 0


class _Newest(dict[int, Outlook]):
    def __init__(self, _server: Server) -> None:
        super().__init__()


def outlook_on(server: Server, snapshot: Snapshot) -> Outlook:
    newest = server.part(_Newest)
    kept = newest.get(snapshot.league_id)
    if kept is not None and kept.snapshot is snapshot:
        return kept
    with server.reading() as db:
        outlook = Outlook(snapshot, load_ties(db, snapshot.league_id))
    if kept is None or kept.snapshot.revision < snapshot.revision:
        newest[snapshot.league_id] = outlook
    return outlook
