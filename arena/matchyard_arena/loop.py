"""The one match loop: it steps a batch of matches in lockstep and asks each seat's player for actions."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from matchyard.games.interface import Dialogue, Fault, Indices, Records, Setup
from matchyard.replays import RAW_BYTES
from matchyard.wire.bots import BotKind
from matchyard_arena.bots import Bot
from matchyard_arena.conversation import Failure
from matchyard_arena.courses import Courses
from matchyard_arena.players.interface import Ledger, Player

OPEN: Final = -1  # In place of a bot: a seat whose actions the caller supplies
_VACANT: Final = -2
_NO_SLOTS: Final = np.zeros(0, np.int64)


class _Batch(NamedTuple):
    """The lanes that one player is asked for in a step."""

    lanes: Indices
    slots: Indices
    seats: Indices
    match_ids: NDArray[np.uint64]
    phrased_rows: list[int]  # Those whose actions are written down as text, for a replay


class MatchLoop:
    """`start` some slots, then `step` until they finish. The lane of a seat is slot * seats + seat."""

    def __init__(
        self,
        setup: Setup,
        bots: Sequence[Bot],
        size: int,
        make_player: Callable[[Bot, Ledger, int], Player],
        match_key: bytes,
    ) -> None:
        self.setup = setup
        self.matches = setup.matches(size)
        self.ledger = Ledger(self.matches)
        self._make_player, self._match_key = make_player, match_key
        self._bots: list[Bot] = []
        self._bot_players: list[int] = []
        self._players: list[Player] = []
        self._player_numbers: dict[object, int] = {}
        self._lane_players = np.full(size * setup.seats, _VACANT)
        self._match_ids = np.zeros(size * setup.seats, np.uint64)
        self._phrasers: dict[int, Dialogue] = {}  # By lane
        self._running = np.zeros(size, np.bool_)
        self._actions = np.zeros((size, setup.seats), setup.game.action_dtype)
        # NumPy copies records field by field, but opaque bytes in one go.
        self._opaque = np.dtype((np.void, self._actions.itemsize))
        self._lane_actions = self._actions.reshape(-1).view(self._opaque)
        self.courses = Courses(self._actions)
        self._known_faults = self.matches.faults.tobytes()
        # Who is asked seldom changes from one step to the next.
        self._batches: dict[int, _Batch] = {}
        self._planned_for = b""
        for bot in bots:
            self.add(bot)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self.matches.close)
            for player in self._players:
                stack.callback(player.close)

    def add(self, bot: Bot) -> int:
        """Returns the index by which `start` can seat it."""
        self._bots.append(bot)
        self._bot_players.append(_VACANT)  # Its player is made when it is first seated.
        return len(self._bots) - 1

    def start(self, slots: Indices, seeds: Indices, players: Indices, recorded: Sequence[int] = ()) -> None:
        """Start a match in each slot. `players` is (matches, seats). `recorded` slots get a replay."""
        self._vacate(slots[self._running[slots]])
        self.ledger.clear(slots)
        self.courses.clear(slots)
        self.matches.reset(slots, seeds)
        self._known_faults = self.matches.faults.tobytes()
        self._running[slots], self._planned_for = True, b""
        lanes, bots = self._lanes_of(slots), players.ravel()
        # Thousands of short matches start each second, so each distinct bot is looked at once.
        seated, places = np.unique(bots, return_inverse=True)
        own_bots = np.array([None if bot == OPEN else self._bots[bot] for bot in seated.tolist()], object)
        readers = np.array([bot is not None and _reads_views(bot) for bot in own_bots])[places]
        self._match_ids[lanes] = self._ids_for(seeds, readers)
        own_numbers = [OPEN if bot == OPEN else self._player_of(bot) for bot in seated.tolist()]
        numbers = np.array(own_numbers, np.int64)[places]
        for number in set(own_numbers) - {OPEN}:
            own = numbers == number
            self._players[number].begin(
                lanes[own], own_bots[places[own]].tolist(), seeds.repeat(self.setup.seats)[own]
            )
        self._lane_players[lanes] = numbers
        for slot in recorded:
            self.ledger.open(slot)
        if self.ledger.records and not self.ledger.records.keys().isdisjoint(slots.tolist()):
            for lane, bot in zip(lanes.tolist(), bots.tolist(), strict=True):
                if lane // self.setup.seats in self.ledger.records and (
                    bot == OPEN or self._bots[bot].kind.batched
                ):
                    self._phrasers[lane] = self.setup.dialogue()

    def ask(self) -> tuple[Records, Indices]:
        """The views and lanes of the open seats that must act in the next step."""
        batch = self._plan().get(OPEN) or self._batch(_NO_SLOTS)
        return self._views(batch), batch.lanes

    def step(self, open_actions: Records | None = None) -> Indices:
        """Play one turn, given an action for each lane of `ask`. Returns the slots that it finished."""
        for number, batch in self._plan().items():
            if number != OPEN:
                views = self._views(batch)
                actions = self._players[number].act(views, batch.lanes)
            elif open_actions is None:
                raise ValueError("Open seats are waiting for their actions.")
            else:
                actions = open_actions
            self._lane_actions[batch.lanes] = actions.view(self._opaque)
            if batch.phrased_rows:
                self._phrase(batch, self._views(batch) if number == OPEN else views, actions)
        self.courses.add_step()
        self.matches.step(self._actions)
        if (faults := self.matches.faults.tobytes()) != self._known_faults:
            self._explain_new_faults(faults)
        if self.matches.asked.tobytes() == self._planned_for:
            return _NO_SLOTS
        finished = np.flatnonzero(self._running & ~self.matches.asked.any(axis=1))
        self._vacate(finished)
        return finished

    def _ids_for(self, seeds: Indices, readers: NDArray[np.bool_]) -> NDArray[np.uint64]:
        """Our own players draw their chance from these, so they follow from the seed and the seat alone.

        A Python policy reads its id, and could search for the seed that gives it. Its id has a secret key.
        """
        ids = match_ids(b"", seeds, self.setup.seats)
        if readers.any():
            return np.where(readers, match_ids(self._match_key, seeds, self.setup.seats), ids)
        return ids

    def _explain_new_faults(self, faults: bytes) -> None:
        """Word each fault of this step, with its turn as the viewer counts them."""
        for lane, (before, fault) in enumerate(zip(self._known_faults, faults, strict=True)):
            if fault and not before:
                slot, seat = divmod(lane, self.setup.seats)
                failure = self.ledger.failures.get(lane) or Failure(
                    Fault(fault), self.matches.offence(slot, seat) or "an illegal action"
                )
                turn = max(self.courses.steps(slot) - self.setup.game.opening_steps, 0)
                self.ledger.reasons[lane] = failure.in_turn(turn)
        self._known_faults = faults

    def _plan(self) -> dict[int, _Batch]:
        if (asked := self.matches.asked.tobytes()) != self._planned_for:
            self._planned_for, self._batches = asked, {}
            self.courses.forget_actions()
            lanes = np.flatnonzero(self.matches.asked)
            numbers = self._lane_players[lanes]
            for number in range(OPEN, len(self._players)):
                if len(own := lanes[numbers == number]):
                    self._batches[number] = self._batch(
                        own if number == OPEN else self._players[number].arrange(own)
                    )
        return self._batches

    def _batch(self, lanes: Indices) -> _Batch:
        slots, seats = np.divmod(lanes, self.setup.seats)
        phrased = (
            [row for row, lane in enumerate(lanes.tolist()) if lane in self._phrasers]
            if self._phrasers
            else []
        )
        return _Batch(lanes, slots, seats, self._match_ids[lanes], phrased)

    def _views(self, batch: _Batch) -> Records:
        views = self.matches.views(batch.slots, batch.seats)
        views["match_id"] = batch.match_ids
        self.courses.add_views(views, batch.lanes)
        return views

    def _phrase(self, batch: _Batch, views: Records, actions: Records) -> None:
        for row in batch.phrased_rows:
            lane = int(batch.lanes[row])
            slot, seat = divmod(lane, self.setup.seats)
            text = b""
            if not (failure := self.ledger.failures.get(lane)):
                text = self._phrasers[lane].phrase(views[row : row + 1], actions[row : row + 1])
            transcript = self.ledger.records[slot].seats[seat]
            transcript.outputs.append(text.decode(RAW_BYTES))
            if len(transcript.stderr) < len(transcript.outputs):  # A Python policy's player notes its own.
                transcript.stderr.append(failure.log if failure else "")

    def _vacate(self, slots: Indices) -> None:
        if not len(slots):
            return
        lanes = self._lanes_of(slots)
        numbers = self._lane_players[lanes]
        self._running[slots], self._lane_players[lanes] = False, _VACANT
        for number in set(numbers.tolist()) - {OPEN}:
            self._players[number].end(lanes[numbers == number])
        if self._phrasers:
            for lane in self._phrasers.keys() & lanes.tolist():
                del self._phrasers[lane]

    def _player_of(self, index: int) -> int:
        if self._bot_players[index] == _VACANT:
            bot = self._bots[index]
            # One player stands for all the uploads of a kind.
            family = bot.builtin or (bot.kind, bot.network, bot.features)
            if family not in self._player_numbers:
                self._players.append(self._make_player(bot, self.ledger, len(self._lane_players)))
                self._player_numbers[family] = len(self._players) - 1
            self._bot_players[index] = self._player_numbers[family]
        return self._bot_players[index]

    def _lanes_of(self, slots: Indices) -> Indices:
        return (slots[:, None] * self.setup.seats + np.arange(self.setup.seats)).ravel()


def _reads_views(bot: Bot) -> bool:
    return bot.kind == BotKind.PYTHON_POLICY and not bot.network


def match_ids(key: bytes, seeds: Indices, seats: int) -> NDArray[np.uint64]:
    """An id for each seat of each match. Without the key, the seed cannot be found from them."""
    digests = (hashlib.blake2b(b"%d" % seed, key=key).digest()[: 8 * seats] for seed in seeds.tolist())
    return np.frombuffer(b"".join(digests), "<u8")
