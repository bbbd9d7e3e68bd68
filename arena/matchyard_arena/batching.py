"""Decides which fixtures are played together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from matchyard.results import Fixture
from matchyard.wire.bots import BotKind
from matchyard_arena.bots import Bot
from matchyard_arena.players import onnx_sessions

Batch: TypeAlias = dict[int, Fixture]  # By their place among all the fixtures


def sort_into_batches(bots: Sequence[Bot], fixtures: Sequence[Fixture]) -> tuple[list[Batch], Batch]:
    """Groups of fixtures to play together, and those to play one at a time because a program takes part."""
    programs = {index for index, bot in enumerate(bots) if not bot.kind.batched}
    policies = {index for index, bot in enumerate(bots) if bot.kind == BotKind.PYTHON_POLICY}
    batches: defaultdict[object, Batch] = defaultdict(dict)
    singles, repeats = {}, Counter[object]()
    # Side by side, the matches of one pairing make for few and large calls to each bot.
    for index, fixture in sorted(enumerate(fixtures), key=lambda item: sorted(item[1].players)):
        if not programs.isdisjoint(fixture.players):
            singles[index] = fixture
        elif own := frozenset(policies.intersection(fixture.players)):
            # A Python policy needs another process for each repeat of a seed: have few alive at once.
            repeats[own, fixture.seed] += 1
            batches[own, repeats[own, fixture.seed]][index] = fixture
        else:
            batches[None][index] = fixture
    sizes = [bot.batched_weights_bytes for bot in bots]
    return [part for batch in batches.values() for part in _split_by_weights(batch, sizes)], singles


def _split_by_weights(batch: Batch, sizes: list[int]) -> Iterator[Batch]:
    """Every model of a batch is in memory at once, so large ones take turns."""
    part: Batch = {}
    seated: set[int] = set()
    for index, fixture in batch.items():
        if not seated.issuperset(fixture.players):
            seated.update(fixture.players)
            if part and sum(sizes[player] for player in seated) > onnx_sessions.MAX_SESSION_BYTES:
                yield part
                part, seated = {}, set(fixture.players)
        part[index] = fixture
    yield part
