"""Tuning on real matches of Flappy Bird, in this process."""

import itertools

import pytest

from matchyard.errors import ConflictError, InvalidInputError, UnplayableBotError
from matchyard.games.flappy.game import GAME
from matchyard.results import Fixture
from matchyard_arena.arena import Arena
from matchyard_bots.search.spaces import start_of
from matchyard_training.tuning.ablation import ablate
from matchyard_training.tuning.declarations import read_space
from matchyard_training.tuning.heats import Budget, HeatRunner
from matchyard_training.tuning.progress import load_progress
from matchyard_training.tuning.subjects import Delivery, subject_for
from matchyard_training.tuning.tuner import tune

SETUP = GAME.setup({"setting": "hard"})
# It replies properly for as many turns as it is told, by whichever way it finds.
PROGRAM = """
import json, os, sys
turns = sys.argv[-1] if sys.argv[1:] else os.environ.get("turns") or json.load(open("config.json"))["turns"]
print("0\\n" * int(turns) + "stop")
"""


@pytest.fixture(scope="module")
def arena():
    with Arena() as opened:
        yield opened


def runner_of(arena):
    return HeatRunner(arena.referee(SETUP), SETUP.seats, GAME.seeds)


def subject_of(arena, text, *declared, only=(), **delivery):
    return subject_for(
        arena.resolve(text, SETUP), GAME.name, read_space(None, declared), Delivery(**delivery), only
    )


def tuned(arena, subject, games, state, after_heat=lambda progress: None):
    progress = load_progress(state, {"bot": "a"}, start_of(subject.space), seed=1)

    def save(progress):
        progress.save(state)
        after_heat(progress)

    held_out = [arena.resolve("builtin:hover", SETUP)]
    return tune(runner_of(arena), subject, [], held_out, Budget(games, None), progress, save), progress


def test_a_stopped_tuning_resumes_to_the_very_same_end(arena, tmp_path):
    subject, heats = subject_of(arena, "builtin:random:jump_chance=0.1"), itertools.count()

    def stop_in_the_tenth(progress):
        if next(heats) == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tuned(arena, subject, 500, tmp_path / "stopped.json", stop_in_the_tenth)
    resumed, progress = tuned(arena, subject, 500, tmp_path / "stopped.json")

    assert resumed == tuned(arena, subject, 500, tmp_path / "whole.json")[0]
    assert progress.matches == pytest.approx(500, rel=0.15)
    assert resumed.values["jump_chance"] == pytest.approx(0.5, abs=0.15)


def test_a_start_that_is_outclassed_gives_way_to_the_leader_as_the_opponent(arena, tmp_path):
    verdict, progress = tuned(
        arena, subject_of(arena, "builtin:random:jump_chance=0"), 1500, tmp_path / "state.json"
    )

    assert progress.champion != 0
    assert progress.race.leader.tally.score < 0.85 < verdict.by_opponent["the start"][0].score


def test_a_parameter_that_does_nothing_is_not_confirmed(arena, tmp_path):
    subject = subject_of(arena, "builtin:counter:depth=2", only=["survival"])

    verdict, _ = tuned(arena, subject, 200, tmp_path / "state.json")

    assert not verdict.confirmed
    assert verdict.over_start.value == 0


def test_another_tunings_state_or_a_foreign_file_is_refused_and_kept(tmp_path):
    state, foreign = tmp_path / "state.json", tmp_path / "notes.json"
    load_progress(state, {"bot": "a", "seats": 2}, {"x": 1}, 0).save(state)
    foreign.write_text("[1]")

    with pytest.raises(ConflictError, match="differs in its seats"):
        load_progress(state, {"bot": "a", "seats": 4}, {"x": 1}, 0)
    with pytest.raises(InvalidInputError, match="not the state of a tuning"):
        load_progress(foreign, {}, {}, 0)
    assert foreign.read_text() == "[1]"


def test_a_bot_that_cannot_play_stops_the_tuning_at_once(arena, tmp_path):
    with pytest.raises(UnplayableBotError, match="faulted in each of its first matches: invalid"):
        tuned(arena, subject_of(arena, "cmd:echo", "x=1..9"), 10**6, tmp_path / "state.json")


@pytest.mark.parametrize(
    "delivery", [{}, {"arguments": "-t {turns}"}, {"environment": True}, {"config": "config.json"}]
)
def test_a_program_gets_its_values_both_here_and_once_uploaded(arena, tmp_path, delivery):
    (folder := tmp_path / "bot").mkdir()
    (folder / "main.py").write_text(PROGRAM)
    (folder / "config.json").write_text('{"turns": 1}')
    subject = subject_of(arena, str(folder), "turns=2:1..9", **delivery)
    upload = subject.entry({"turns": 5})
    (tmp_path / upload.filename).write_bytes(upload.content)
    bots = [subject.variant({"turns": 5}), arena.resolve(str(tmp_path / upload.filename), SETUP)]

    (result,) = arena.referee(SETUP).play(bots, [Fixture(1, (0, 1))])

    assert (result.turns, result.ranks) == (6, [1, 1])
    assert (folder / "config.json").read_text() == '{"turns": 1}'


@pytest.mark.parametrize(
    ("text", "declared", "options", "cause"),
    [
        ("cmd:true", [], {}, "has no parameters"),
        ("cmd:true", ["a=1..2", "b=1..2"], {"arguments": "{a}"}, "has no {b}"),
        ("cmd:true", ["a=1..2"], {"arguments": "{a} {c}"}, "names {c}"),
        ("cmd:true", ["a=1..2"], {"config": "c.json"}, "given as a path"),
        ("builtin:hover", [], {"only": ["speed"]}, "'speed' is not a parameter"),
        ("builtin:hover", [], {"environment": True}, "takes its parameters directly"),
        ("builtin:hover", ["margin=5:0..900"], {}, "less than or equal to 200"),
    ],
)
def test_parameters_that_could_not_reach_the_bot_are_refused(arena, text, declared, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        subject_of(arena, text, *declared, **options)


@pytest.mark.parametrize("pool", [[], ["builtin:daredevil"]])
def test_ablation_tells_a_feature_that_matters_from_one_that_does_not(arena, pool):
    subject = subject_of(arena, "builtin:tree:points=false", only=["points", "recycle"])
    opponents = [arena.resolve(text, SETUP) for text in pool]

    points, recycle = ablate(
        runner_of(arena), subject, {}, opponents, Budget(150, None), 1, lambda spent: None
    )

    assert (points.feature, recycle.feature) == ("points", "recycle")
    assert points.elo.low > 0
    assert recycle.elo.low < recycle.elo.value == 0 < recycle.elo.high
