"""What every built-in game promises."""

import pytest

from matchyard.games.conformance import check_game, check_recording
from matchyard.games.registry import find_game
from matchyard_bots.registry import builtins_of

from tests.support import recorded_matches


@pytest.mark.parametrize(
    ("name", "player", "options", "seats"),
    [
        ("flappy", "hover", {"setting": "classic"}, 1),
        ("flappy", "tree", {"setting": "hard"}, 4),
        ("halite", "random", {"size": 16}, 2),
        ("halite", "random", {"size": 8}, 4),
        ("seabed", "diver", {}, 2),
    ],
)
def test_the_game_keeps_the_contract_of_the_interface(name, player, options, seats):
    check_game(find_game(name), builtins_of(name)[player], options, seats)


@pytest.mark.parametrize(("name", "count"), [("flappy", 22), ("halite", 24), ("seabed", 100)])
def test_every_recorded_match_is_reproduced(name, count):
    recordings = recorded_matches(name)

    assert len(recordings) >= count
    for file, recording in recordings.items():
        try:
            check_recording(find_game(name), recording)
        except AssertionError as error:
            error.add_note(f"In {file}")
            raise
