"""Checks that a game keeps the promises of the interface, on which every player and the server rely."""

import random
from collections.abc import Callable, Mapping
from typing import Any, Final, Protocol, TypeAlias

import numpy as np

from matchyard.games.conformance.complaints import require
from matchyard.games.conformance.traces import Act, Mishaps, play_out, require_same
from matchyard.games.interface import VIEW_HEADER, Fault, Game, Indices, Records, Reply, Setup

HOSTILE_ROUNDS: Final = 6
FEATURE_TURNS: Final = 8
HOSTILE_LINES: Final = (b"", b" ", b"\0", b"\xff\xfe", b"-", b"-1", b"9" * 5000, b"0 " * 5000, "٣".encode())


class Actor(Protocol):
    def act(self, views: Records, lanes: Indices) -> Records: ...


class Player(Protocol):
    """What this check needs of a `matchyard_bots.interface.Builtin`."""

    @property
    def parameters(self) -> Callable[[], Any]: ...

    @property
    def create(self) -> Callable[[Setup, Any, int], Actor]: ...


MakeAct: TypeAlias = Callable[[int], Act]  # From the number of slots


def check_game(
    game: Game[Any], player: Player, options: Mapping[str, object] | None = None, seats: int | None = None
) -> None:
    """`player` is one of the game's built-in bots. It fills every seat, so it must play legal moves."""
    setup = game.setup(options, seats)
    _check_traits(setup.game)

    def make_act(slots: int) -> Act:
        return player.create(setup, player.parameters(), slots * setup.seats).act

    _check_repeatability(setup, make_act)
    _check_mishaps(setup, make_act)
    _check_hostile_replies(setup)
    for edition in setup.game.editions():
        if edition.contract:
            _check_features(setup.with_features(edition.contract.version), make_act(1))


def _check_traits(game: Game[Any]) -> None:
    name = game.name.partition(":")[0]
    require(name.isascii() and name == name.lower(), "A game's name must be lower-case ASCII.")
    require(game.default_seats in game.seat_counts and min(game.seat_counts) > 0, "Its seats do not add up.")
    require(-(2**63) <= game.seeds[0] <= game.seeds[-1] < 2**63, "Seeds must fit a signed 64-bit integer.")
    require(min(game.first_reply_ms, game.reply_ms, game.batch_size) > 0, "Its limits must be above 0.")
    require(
        game.view_dtype.descr[: len(VIEW_HEADER)] == np.dtype(VIEW_HEADER).descr,
        "A view must start with VIEW_HEADER.",
    )
    require(not (game.view_dtype.hasobject or game.action_dtype.hasobject), "Records cannot hold objects.")
    require(game.behaviour_names[:1] == ("action_spread",), "The first behaviour must be action_spread.")
    require(game.viewer is None or game.viewer.is_file(), f"There is no viewer at {game.viewer}.")


def _check_repeatability(setup: Setup, make_act: MakeAct) -> None:
    allowed, nothing = setup.game.seeds, Mishaps()
    seeds = {0: allowed[0], 2: allowed[-1], 3: (allowed[0] + allowed[-1]) // 3}
    batch = setup.matches(4)
    require(not batch.asked.any(), "Every slot must be finished until it is reset.")
    together = play_out(setup, batch, seeds, make_act(4), nothing)
    require(not batch.faults.any(), "The player must play legal moves, but it faulted.")

    single, act = setup.matches(1), make_act(1)
    alone = play_out(setup, single, {0: seeds[3]}, act, nothing)[0]
    require_same(together[3], alone, "alone than in a batch, or from one time to the next")
    require_same(
        together[2], play_out(setup, single, {0: seeds[2]}, act, nothing)[0], "in a slot that was used"
    )
    as_text = play_out(setup, setup.matches(1), {0: seeds[0]}, make_act(1), nothing, as_text=True)[0]
    require_same(together[0], as_text, "when its actions are phrased and parsed")


def _check_mishaps(setup: Setup, make_act: MakeAct) -> None:
    """Any fault and any bytes must lead to a proper ending, and to a replay that ends the same."""
    chance, size, seeds = random.Random(0), setup.game.action_dtype.itemsize, {0: setup.game.seeds[-1]}
    matches, act = setup.matches(1), make_act(1)
    for turn, fault in enumerate((Fault.CRASH, Fault.TIMEOUT, Fault.INVALID)):
        play_out(setup, matches, seeds, act, Mishaps(faults={turn: fault}))
    noise = [chance.randbytes(size) for _ in range(HOSTILE_ROUNDS - 3)]
    for turn, hostile in enumerate([b"\xff" * size, b"\x7f" * size, b"\x80" * size, *noise]):
        # It then drops out, or a lenient game would be played to its end each time.
        mishaps = Mishaps(faults={turn + 2: Fault.CRASH}, actions={turn: hostile})
        direct, as_text = (
            play_out(setup, matches, seeds, act, mishaps, as_text=way)[0] for way in (False, True)
        )
        require_same(direct, as_text, f"when the action {hostile[:8]!r}... is phrased and parsed")


def _check_hostile_replies(setup: Setup) -> None:
    slot, matches = np.zeros(1, np.int64), setup.matches(1)
    for line in HOSTILE_LINES:
        matches.reset(slot, slot + setup.game.seeds[-1])
        dialogues = [setup.dialogue() for _ in range(setup.seats)]
        for _ in range(2):  # Some games start by asking for a name, which may be anything.
            actions = np.zeros((1, setup.seats), setup.game.action_dtype)
            for seat in np.flatnonzero(matches.asked[0]).tolist():
                view, pending = matches.views(slot, slot + seat), bytearray((line + b"\n") * 8)
                dialogues[seat].prompt(view)
                reply = dialogues[seat].parse(view, pending, actions[0, seat : seat + 1])
                require(reply in list(Reply), "`parse` must return a Reply.")
                matches.faults[0, seat] = Fault.NONE if reply == Reply.COMPLETE else Fault.INVALID
            matches.step(actions)


def _check_features(setup: Setup, act: Act) -> None:
    contract, slot, matches = setup.game.contract, np.zeros(1, np.int64), setup.matches(1)
    assert contract is not None
    features, in_place = setup.features(setup.seats), setup.features(setup.seats)
    matches.reset(slot, slot + setup.game.seeds[-1])
    for _ in range(FEATURE_TURNS):
        slots, lanes = np.nonzero(matches.asked)
        if not len(lanes):
            return
        views = matches.views(slots, lanes)
        inputs = features.encode(views, lanes)
        for name, shape in contract.inputs.items():
            fits = inputs[name].dtype == np.float32 and inputs[name].shape == (len(views), *shape)
            require(
                fits and np.isfinite(inputs[name]).all(), f"The input {name} must be finite float32 {shape}."
            )
        written = {name: np.full_like(inputs[name], np.nan, order="C") for name in contract.inputs}
        in_place.encode_into(views, lanes, written)
        same = all(np.array_equal(tensor, inputs[name]) for name, tensor in written.items())
        require(same, "`encode_into` must write what `encode` returns.")
        masks = features.masks(views, lanes)
        for name, shape in contract.outputs.items():
            fits = masks[name].shape == (len(views), *shape)
            require(
                fits and masks[name].any(axis=-1).all(),
                f"The mask {name} must be {shape}, and allow a choice.",
            )
        sampled = features.actions(views, lanes, {name: mask.argmax(axis=-1) for name, mask in masks.items()})
        logits = {name: np.zeros(mask.shape, np.float32) for name, mask in masks.items()}
        for made in (sampled, features.best_actions(views, lanes, logits)):
            require(made.dtype == setup.game.action_dtype and len(made) == len(views), "One action a view.")
        actions = np.zeros((1, setup.seats), setup.game.action_dtype)
        actions[slots, lanes] = act(views, lanes)
        matches.step(actions)
