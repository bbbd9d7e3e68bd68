"""Decides which fixtures are played together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Final, TypeAlias

from matchyard.results import Fixture
from matchyard.wire.bots import BotKind
from matchyard_arena.bots import Bot
from matchyard_arena.players import onnx_sessions
from matchyard_arena.players.policy_processes import runtime_of

Batch: TypeAlias = dict[int, Fixture]  # By their place among all the fixtures

CACHED_BYTES: Final = (
    3_500_000  # On a busy machine, 13 models of 0.6 MB at once cost half as much again as 5.
)
MIN_CACHED_MATCHES: Final = 64  # In a smaller batch, each step's own cost outweighs that.


def sort_into_batches(bots: Sequence[Bot], fixtures: Sequence[Fixture]) -> tuple[list[Batch], Batch]:
    """Groups of fixtures to play together, and those to play one at a time because a program takes part."""
    programs = {index for index, bot in enumerate(bots) if not bot.kind.batched}
    runtimes = [runtime_of(bot) if bot.kind == BotKind.PYTHON_POLICY else None for bot in bots]
    policies = {index: runtimes.index(runtime) for index, runtime in enumerate(runtimes) if runtime}
    batches: defaultdict[object, Batch] = defaultdict(dict)
    singles, repeats = Batch(), Counter[object]()
    # Side by side, the matches of one pairing make for few and large calls to each bot.
    pairing_of = {players: tuple(sorted(players)) for players in {fixture.players for fixture in fixtures}}
    pairings: defaultdict[tuple[int, ...], Batch] = defaultdict(dict)
    for index, fixture in enumerate(fixtures):
        pairings[pairing_of[fixture.players]][index] = fixture
    for players, pairing in sorted(pairings.items()):
        if not programs.isdisjoint(players):
            singles |= pairing
        elif own := frozenset(policies[player] for player in players if player in policies):
            # A runtime needs another process for each repeat of a seed: have few alive at once.
            for index, fixture in pairing.items():
                repeats[own, fixture.seed] += 1
                batches[own, repeats[own, fixture.seed]][index] = fixture
        else:
            batches[None] |= pairing
    sizes = [bot.batched_weights_bytes for bot in bots]
    return [part for batch in batches.values() for part in _split_by_weights(batch, sizes)], singles


def _split_by_weights(batch: Batch, sizes: list[int]) -> Iterator[Batch]:
    """Each step reads every model of its batch. They must fit the host, and should fit the CPU's cache."""
    part: Batch = {}
    seated: set[int] = set()
    for index, fixture in batch.items():
        if not seated.issuperset(fixture.players):
            seated.update(fixture.players)
            own_bytes, all_bytes = (
                sum(sizes[one] for one in some) for some in (set(fixture.players), seated)
            )
            spills = own_bytes <= CACHED_BYTES < all_bytes and len(part) >= MIN_CACHED_MATCHES
            if spills or (part and all_bytes > onnx_sessions.MAX_SESSION_BYTES):
                yield part
                part, seated = {}, set(fixture.players)
        part[index] = fixture
    yield part
