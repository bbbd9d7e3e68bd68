import pytest

from matchyard.results import Fixture
from matchyard.wire.bots import BotKind
from matchyard_arena.batching import sort_into_batches
from matchyard_arena.bots import Bot


@pytest.mark.parametrize(
    ("size", "matches_each", "rivals_by_batch"),
    [(600_000, 20, [4, 4, 4]), (600_000, 5, [12]), (5_000_000, 20, [12]), (100_000_000, 2, [1] * 12)],
)
def test_a_batch_holds_as_many_models_as_pay(tmp_path, size, matches_each, rivals_by_batch):
    with (weights := tmp_path / "net.onnx").open("wb") as file:
        file.truncate(size)
    bots = [Bot(str(number), BotKind.ONNX_POLICY, weights=weights) for number in range(13)]
    fixtures = [Fixture(seed, (0, rival)) for seed in range(matches_each) for rival in range(1, 13)]

    batches, singles = sort_into_batches(bots, fixtures)

    assert [len({one.players[1] for one in batch.values()}) for batch in batches] == rivals_by_batch
    assert sorted(index for batch in batches for index in batch) == list(range(len(fixtures)))
    assert not singles
