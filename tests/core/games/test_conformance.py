"""The conformance check must pass a sound game, and name what is wrong with each broken one."""

import importlib.util
import itertools
import math

import pytest

from matchyard.games.conformance import check_game, check_recording
from matchyard.games.flappy.game import GAME as FLAPPY
from matchyard.games.plain import PlainGame
from matchyard.games.plain_matches import PlainDialogue

from tests.support import ROOT

_spec = importlib.util.spec_from_file_location("goofspiel", ROOT / "examples" / "goofspiel" / "goofspiel.py")
goofspiel = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(goofspiel)
RANDOM = goofspiel.BUILTINS[0]


def game_of(match_class):
    return PlainGame("broken", "Broken", match_class, options=goofspiel.Options)


class IgnoresItsSeed(goofspiel.Goofspiel):
    counter = itertools.count()

    def __init__(self, options, seats, seed):
        super().__init__(options, seats, next(self.counter))


class ChangesWhenShown(goofspiel.Goofspiel):
    def prompt(self, seat):
        self.hands[seat].reverse()
        return super().prompt(seat)


class FrameIsNotJson(goofspiel.Goofspiel):
    def frame(self):
        return {"odds": math.nan}


class EatsTheNextReply(PlainDialogue):
    def parse(self, view, pending, action):
        reply = super().parse(view, pending, action)
        if reply:
            pending.clear()
        return reply


class Misquotes(PlainDialogue):
    def phrase(self, view, action):
        return view["text"][0].split()[1] + b"\n"


@pytest.mark.parametrize("seats", [2, 4])
def test_a_sound_game_passes(seats):
    check_game(goofspiel.GAME, RANDOM, {"cards": 6}, seats)


@pytest.mark.parametrize(
    ("match_class", "complaint"),
    [
        (IgnoresItsSeed, "from one time to the next"),
        (ChangesWhenShown, "change nothing"),
        (FrameIsNotJson, "plain JSON"),
    ],
)
def test_broken_rules_are_named(match_class, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_game(game_of(match_class), RANDOM)


@pytest.mark.parametrize(
    ("dialogue", "complaint"), [(EatsTheNextReply, "keep what follows"), (Misquotes, "phrased and parsed")]
)
def test_a_broken_protocol_is_named(dialogue, complaint):
    game = game_of(goofspiel.Goofspiel)
    game.dialogue = lambda options: dialogue()

    with pytest.raises(AssertionError, match=complaint):
        check_game(game, RANDOM)


def falling_bird():
    prompts = ["classic 1000 50 100 50\n1 500 0 0 0\n"]
    prompts += [
        f"{t} {y} {v} 0 1\n{x} {x + 100} 346 1\n"
        for t, y, v, x in [(2, 450, -50, 1000), (3, 350, -100, 950), (4, 200, -150, 900)]
    ]
    exchanges = [{"in": prompt, "out": "0\n"} for prompt in prompts]
    return {"seed": 7, "options": {}, "players": [{"exchanges": exchanges}], "scores": [0], "ranks": [1]}


@pytest.mark.parametrize(
    ("tamper", "complaint"),
    [
        (lambda record, turns: turns[1].update({"out": "1\n"}), "Seat 0, turn 2, line 1: sent b'3 450 0 0 1"),
        (lambda record, turns: turns.append(turns[0]), "never asked for its last 1"),
        (lambda record, turns: record.update(scores=[1]), r"scores are \[0\], but \[1\]"),
    ],
)
def test_a_recording_that_differs_is_named(tamper, complaint):
    recording = falling_bird()
    check_recording(FLAPPY, recording)

    tamper(recording, recording["players"][0]["exchanges"])

    with pytest.raises(AssertionError, match=complaint):
        check_recording(FLAPPY, recording)
