"""What every built-in game promises."""

import pytest

from matchyard.games.conformance import check_game, check_recording
from matchyard.games.registry import find_game
from matchyard_bots.registry import builtins_of

from tests.support import own_recordings, recorded_matches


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


@pytest.mark.parametrize(("name", "count"), [("flappy", 2), ("halite", 2), ("seabed", 5)])
def test_our_own_recordings_are_reproduced(name, count):
    """The moves are those of our built-in bots, and one match of each game ends a seat with a mistake.

    They were replayed to another referee, which gave every input, score and rank: for Halite the engine of
    HaliteChallenge/Halite-III, and for Seabed the referee of CodinGame/FallChallenge2023-SeabedSecurity.
    Flappy has no official engine, so its referee was a plain script, written apart from the game's kernels.
    """
    check_all(name, own_recordings(name), count)


@pytest.mark.parametrize(("name", "count"), [("flappy", 22), ("halite", 24), ("seabed", 100)])
def test_every_recorded_match_is_reproduced(name, count):
    check_all(name, recorded_matches(name), count)


def check_all(name, recordings, count):
    assert len(recordings) >= count
    for file, recording in recordings.items():
        try:
            check_recording(find_game(name), recording)
        except AssertionError as error:
            error.add_note(f"In {file}")
            raise
