import hashlib
import json
import lzma

import pytest

from matchyard.errors import InvalidInputError
from matchyard.games.halite.game import GAME

from tests.core.games.halite.scene import ONLY, Scene
from tests.support import outside_data


def test_every_recorded_map_opens_with_the_official_text():
    maps = json.loads(lzma.decompress(outside_data("conformance/halite/maps.json.xz").read_bytes()))
    assert len(maps) == 200
    for recorded in maps:
        scene = Scene(recorded["players"], recorded["size"], recorded["seed"])
        opening = scene.dialogue.prompt(scene.opening_views[0])
        assert hashlib.sha256(opening).hexdigest() == recorded["sha256"], recorded


@pytest.mark.parametrize(
    ("seats", "size", "row", "total"),
    [(2, 32, [711, 359, 466], 189264), (4, 32, [721, 364, 473], 204220), (4, 64, [677, 434, 498], 1009168)],
)
def test_seed_42_gives_the_official_halite(seats, size, row, total):
    halite = Scene(seats, size, 42).view()[0]["halite"]

    assert (halite[0, :3].tolist(), halite.sum()) == (row, total)


@pytest.mark.parametrize(("seed", "size", "turns"), [(0, 64, 500), (42, 48, 450), (2**32 - 1, 40, 425)])
def test_the_seed_picks_the_side_unless_one_is_given(seed, size, turns):
    scene = Scene(size=None, seed=seed)

    assert scene.view()[["size", "last_turn"]].tolist() == [(size, turns)]
    assert scene.matches.outcomes(ONLY).facts["size"] == [size]


@pytest.mark.parametrize("size", [6, 33, 66, "large"])
def test_a_side_that_cannot_be_played_is_refused(size):
    with pytest.raises(InvalidInputError, match="size="):
        GAME.setup({"size": size})
