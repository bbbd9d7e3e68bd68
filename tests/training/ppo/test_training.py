import gzip
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from matchyard.errors import ConflictError, InvalidInputError, NotFoundError
from matchyard.games.registry import find_game
from matchyard.networks.initial import initial_policy
from matchyard.wire.entrants import EntrantChange
from matchyard.wire.guard import Advice, Verdict
from matchyard.wire.leagues import LeagueDraft
from matchyard_arena.arena import Arena
from matchyard_arena.loop import MatchLoop
from matchyard_training.ppo import link
from matchyard_training.ppo.folder import RunFolder, read_layers
from matchyard_training.ppo.plan import OnFinding, Plan
from matchyard_training.ppo.pool import MAX_PAST_SELVES, Pool, sparring_builtins
from matchyard_training.ppo.settings import settings_for
from matchyard_training.ppo.training import train

from tests.support import MATCHYARD, ROOT, free_port, run_matchyard, wait_until
from tests.yard import Supervised, Yard

SEABED = find_game("seabed").setup()
TINY = {
    "matches": 8,
    "turns": 8,
    "minibatches": 1,
    "league_share": 0.5,
    "snapshot_every": 2,
    "redraw_every": 2,
}
STEPS_PER_UPDATE = 12 * 8


def tiny(folder, updates, **changes):
    return replace(Plan(SEABED, folder, "ppo", TINY, steps=updates * STEPS_PER_UPDATE), **changes)


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    with Yard(tmp_path_factory.mktemp("yard"), command="server") as server:
        yield server


@pytest.fixture
def league(yard, request, monkeypatch):
    monkeypatch.setenv("MATCHYARD_URL", yard.url)
    monkeypatch.setenv("MATCHYARD_TOKEN", yard.token)
    return yard.client.create_league(
        LeagueDraft(name=re.sub(r"\W", "", request.node.name)[:60], game="seabed")
    ).name


@pytest.mark.parametrize("features", [1, None])
def test_a_run_that_is_stopped_moved_and_resumed_ends_as_one_that_was_not(tmp_path, features):
    unbroken, _ = train(tiny(tmp_path / "unbroken", 12, features=features))
    train(tiny(tmp_path / "broken", 7, features=features))
    (tmp_path / "broken").rename(tmp_path / "moved")

    resumed, progress = train(tiny(tmp_path / "moved", 12, resume=True, settings={}))

    assert progress.steps == 12 * STEPS_PER_UPDATE
    assert resumed.read_bytes() == unbroken.read_bytes()
    log = EventAccumulator(str(tmp_path / "moved" / "logs")).Reload()
    learnt = range(1 if features else 2, 13)  # With overlap, the first update only plays.
    assert [one.step for one in log.Scalars("ppo/entropy")] == [n * STEPS_PER_UPDATE for n in learnt]


def test_a_second_core_changes_nothing_that_is_learnt(tmp_path):
    one, two = (train(tiny(tmp_path / str(threads), 6, threads=threads))[0] for threads in (1, 2))

    assert one.read_bytes() == two.read_bytes() != train(tiny(tmp_path / "short", 5))[0].read_bytes()


@pytest.mark.parametrize("features", [1, 2])
def test_a_run_takes_the_features_of_the_weights_that_it_starts_from(tmp_path, features):
    (start := tmp_path / "start.onnx").write_bytes(
        initial_policy(SEABED.with_features(features).game).SerializeToString()
    )

    last, _ = train(tiny(tmp_path / "run", 1, initial=start))

    assert read_layers(SEABED, last)[0].game.contract.version == features
    with pytest.raises(InvalidInputError, match=f"for version {features} of the features"):
        train(tiny(tmp_path / "run", 2, resume=True, features=3 - features))


@pytest.mark.parametrize("game", ["flappy", "openspiel:liars_dice", "openspiel:kuhn_poker"])
def test_other_games_resume_exactly_too(tmp_path, game):
    if game.startswith("openspiel"):
        pytest.importorskip("pyspiel")
    setup = find_game(game).setup()
    unbroken, _ = train(tiny(tmp_path / "unbroken", 6, setup=setup))
    train(tiny(tmp_path / "broken", 3, setup=setup))

    resumed, _ = train(tiny(tmp_path / "broken", 6, setup=setup, resume=True, settings={}))

    assert resumed.read_bytes() == unbroken.read_bytes()
    with pytest.raises(InvalidInputError, match=f"train {game}"):
        train(tiny(tmp_path / "broken", 7, resume=True))


def test_an_exploiter_in_the_league_keeps_goofspiel_from_settling_on_one_line(tmp_path):
    pytest.importorskip("pyspiel")
    from benchmarks.solved_games import SolvedGame

    options = {"num_cards": 4, "imp_info": True, "points_order": "descending"}
    setup, solved = find_game("openspiel:goofspiel").setup(options), SolvedGame("goofspiel", options)
    settings = settings_for(setup, {"matches": 96, "league_share": 0}).model_dump()

    guarded, progress = train(Plan(setup, tmp_path / "guarded", "ppo", settings, steps=30_000))
    alone, _ = train(Plan(setup, tmp_path / "alone", "ppo", settings | {"exploiter_share": 0}, steps=30_000))

    assert solved.worst_case(guarded) > solved.worst_case(alone) + 0.15
    assert 0.2 < progress.scores["exploiter"] < 0.6


def test_a_leagues_exploiter_is_played_at_its_own_temperature(league, tmp_path, monkeypatch):
    (tmp_path / "pool").mkdir()
    (tmp_path / "pool/rival.onnx").write_bytes(initial_policy(SEABED.game).SerializeToString())
    offer, played, real_add = {"pool/rival.onnx": (1, 0.5)}, [], MatchLoop.add
    monkeypatch.setattr(link.LeagueLink, "_draw_opponents", lambda self, *_: self.opponents.update(offer))
    monkeypatch.setattr(MatchLoop, "add", lambda loop, bot: played.append(bot) or real_add(loop, bot))

    train(tiny(tmp_path, 1, league=league))
    before = played[-1].temperature
    train(tiny(tmp_path, 2, resume=True))

    assert before == played[-1].temperature == 0.5


def test_a_state_that_version_0_1_saved_resumes(tmp_path):
    """It was saved after 8 updates. Its weight matrices were then zeroed, to keep the file small."""
    folder = RunFolder(tmp_path)
    folder.state.write_bytes(gzip.decompress(Path(__file__).with_name("released_state.pt.gz").read_bytes()))
    before = folder.load_state()
    folder.pool.mkdir()
    for name in before["pool"]["past_selves"]:
        (tmp_path / name).write_bytes(initial_policy(SEABED.game).SerializeToString())

    _, progress = train(tiny(tmp_path, 9, resume=True, settings={"learning_rate": 1e-12}))

    after = folder.load_state()
    assert (progress.steps, after["learner"]["updates"]) == (9 * STEPS_PER_UPDATE, 9)
    assert after["settings"].items() >= (before["settings"] | {"learning_rate": 1e-12}).items()
    np.testing.assert_allclose(
        *(one["learner"]["policy"]["biases.move"] for one in (before, after)), atol=1e-9
    )
    assert settings_for(SEABED, before["settings"] | {"matches": None, "league_share": 0.65}).matches == 569


def test_a_run_is_never_overwritten_reshaped_or_trained_twice_at_once(tmp_path):
    train(tiny(tmp_path, 1))

    with pytest.raises(ConflictError, match="--resume"):
        train(tiny(tmp_path, 2))
    with pytest.raises(InvalidInputError, match="matches=8"):
        train(tiny(tmp_path, 2, resume=True, settings={"matches": 16}))
    with RunFolder(tmp_path).locked(), pytest.raises(ConflictError, match="Another trainer"):
        train(tiny(tmp_path, 2, resume=True))


def test_the_command_trains_until_it_is_stopped_and_then_saves(tmp_path):
    command = [*MATCHYARD, "train", "seabed", "--out", tmp_path / "run", "--self-play-only", "--threads", 1]
    with Supervised([*command, "--set", "matches=4", "--export-every", 0.2], tmp_path / "log") as trainer:
        wait_until(RunFolder(tmp_path / "run").steps)

    folder = RunFolder(tmp_path / "run")
    assert trainer.process.returncode == 0
    assert trainer.log.read_text().splitlines()[-1] == str(folder.checkpoint(folder.steps()[-1]))
    assert folder.load_state()["learner"]["updates"] * 8 * 16 == folder.steps()[-1]
    assert not folder.pool.exists()


def test_the_command_trains_a_users_own_environment_by_its_leagues_options(yard, league, tmp_path):
    pytest.importorskip("pettingzoo")
    (tmp_path / "mine.py").write_text("from pettingzoo.classic.rps.rps import env\n")
    game = f"pettingzoo:{tmp_path}/mine.py"
    run_matchyard("league", "create", "mine", "--game", game, "--option", "max_cycles=2")

    run_matchyard(
        "train", game, "--league", "mine", "--out", tmp_path / "own", "--steps", 1, "--set", "matches=8"
    )

    assert RunFolder(tmp_path / "own").load_state()["rules"]["options"]["max_cycles"] == 2
    assert len(yard.client.entrants("mine", "own")) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["flappy", "--set", "crossing_penalty=0"], "is unknown"),
        (["flappy", "--features", 2], "no version 2"),
        (["seabed", "--on-finding", "stop"], "needs --league"),
    ],
)
def test_the_command_says_what_it_cannot_do(arguments, message):
    assert message in run_matchyard("train", *arguments, expect=2).stderr


def test_the_pool_favours_those_it_loses_to_and_forgets_the_easiest_past_self():
    pool = Pool.of(sparring_builtins(SEABED))
    for number in range(MAX_PAST_SELVES):
        pool.add_past_self(f"self{number}")
    pool.record({"self3": [1.0] * 500, "builtin:diver": [0.0] * 500, None: [0.5]})

    pool.add_past_self("newest")

    weights = pool.draw(100, np.random.default_rng(0))
    assert max(weights, key=weights.get) == "builtin:diver"
    assert not weights.keys() & {"self3", "builtin:pusher", "builtin:racer", "builtin:network"}


def test_checkpoints_made_while_the_server_is_down_are_uploaded_later(yard, league, tmp_path, monkeypatch):
    notes = []
    with monkeypatch.context() as outage:
        outage.setenv("MATCHYARD_URL", f"http://127.0.0.1:{free_port()}")
        train(tiny(tmp_path, 2, league=league, export_every_s=0, on_note=notes.append))

    train(tiny(tmp_path, 3, league=league, resume=True))

    assert "Training goes on" in notes[0]
    assert "not uploaded: 2" in notes[-1]
    assert [one.name for one in yard.client.entrants(league, "ppo")] == ["ppo@96", "ppo@192", "ppo@288"]


def test_a_misspelt_league_is_refused_before_training(league, tmp_path):
    with pytest.raises(NotFoundError):
        train(tiny(tmp_path, 1, league="misspelt"))

    assert not RunFolder(tmp_path).steps()


def test_a_league_with_other_rules_is_refused_before_training(yard, league, tmp_path):
    yard.client.create_league(LeagueDraft(name="other-rules", game="flappy"))

    with pytest.raises(InvalidInputError, match="game=flappy, not seabed"):
        train(tiny(tmp_path, 1, league="other-rules"))


def test_the_league_learns_the_settings_and_a_named_opponent(yard, league, tmp_path):
    train(tiny(tmp_path, 1, league=league, opponents=["builtin:pusher"]))

    (run,) = yard.client.runs(league)
    assert (run.trained_against, run.hyperparameters["league_share"]) == (["builtin:pusher"], 0.5)


def test_opponents_come_from_the_league_and_are_never_held_out(yard, league, tmp_path):
    yard.client.change_entrant(yard.client.entrant(league, "builtin:banker").id, EntrantChange(held_out=True))

    train(tiny(tmp_path, 1, league=league, settings=TINY | {"opponents_at_once": 60}))

    played = RunFolder(tmp_path).load_state()["learner"]["env"]["opponents"]
    assert "builtin:diver" in played
    assert played.keys() <= {"builtin:random", "builtin:diver", "builtin:cautious"}


@pytest.mark.parametrize("reaction", [OnFinding.STOP, OnFinding.ROLLBACK])
def test_a_verdict_stops_the_run_or_rolls_it_back(yard, league, tmp_path, monkeypatch, reaction):
    train(tiny(tmp_path, 3, export_every_s=0))
    verdict = Verdict(advice=Advice.GO_BACK, step=96, reason="It fell.")
    monkeypatch.setattr(link.LeagueLink, "_after_uploads", lambda self, _: setattr(self, "verdict", verdict))
    notes, frozen = [], {"learning_rate": 1e-12}

    last, progress = train(
        tiny(
            tmp_path,
            4,
            league=league,
            resume=True,
            settings=frozen,
            on_finding=reaction,
            on_note=notes.append,
        )
    )

    assert notes.count("The league says: go back to step 96. It fell.") == 1
    retired = [one.step for one in yard.client.entrants(league, "ppo") if one.retired]
    assert retired == ([192, 288] if reaction == OnFinding.ROLLBACK else [])
    assert progress.steps == (3 if reaction == OnFinding.STOP else 4) * STEPS_PER_UPDATE
    values = [
        read_layers(SEABED, path)[1]["value"].weight for path in (last, RunFolder(tmp_path).checkpoint(96))
    ]
    assert np.allclose(*values) == (reaction == OnFinding.ROLLBACK)


def test_the_page_on_plugging_in_a_trainer_runs_as_written(yard, league, tmp_path):
    glue, trainer = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-trainer.md").read_text(), re.DOTALL)[
        -2:
    ]
    (tmp_path / "my_trainer.py").write_text(trainer)
    yard.client.create_league(LeagueDraft(name="birds", game="flappy"))

    subprocess.run([sys.executable, "-c", glue], cwd=tmp_path, check=True)

    checkpoints = yard.client.entrants("birds", "mine")
    assert len(glue.splitlines()) < 20
    assert len(checkpoints) == 3
    with Arena() as arena:
        assert arena.resolve(str(tmp_path / "step_3.onnx"), find_game("flappy").setup()).kind == "onnx_policy"
