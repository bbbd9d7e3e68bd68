"""How `watch` reads the folders that trainers write. The layouts are from each trainer's source or manual."""

import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.errors import InvalidInputError
from matchyard_cli.watching.names import read_name, step_by
from matchyard_cli.watching.series import Folder

from tests.arena.bots import write_files

HUGGING_FACE = "config.json model.safetensors optimizer.pt rng_state.pth scheduler.pt trainer_state.json"


def lay_out(folder, names):
    """{a,b} stands for each of a and b."""
    for name in names.split():
        if choice := re.search(r"\{(.*?)\}", name):
            lay_out(folder, " ".join(name.replace(choice[0], one) for one in choice[1].split(",")))
        else:
            write_files(folder, {name: "VecNormalize." if "vecnorm" in name else name})
    return folder


def read(folder, glob=None, has_runtime=True):
    entries = Folder(folder, glob, has_runtime).read().entries
    return {one.step: " ".join(str(path.relative_to(folder)) for path in one.paths) for one in entries}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        pytest.param(
            "rl_model_64_steps.zip rl_model_{replay_buffer,vecnormalize}_64_steps.pkl best_model.zip "
            "evaluations.npz 0.monitor.csv PPO_{1,2}/events.out.tfevents.1798761600.desk.4242.0",
            {64: "rl_model_64_steps.zip"},
            id="Stable-Baselines3",
        ),
        pytest.param(
            f"{{checkpoint-500,tmp-checkpoint-1000}}/{{{HUGGING_FACE.replace(' ', ',')}}} model.safetensors",
            {500: "checkpoint-500"},
            id="Hugging Face",
        ),
        pytest.param(
            "epoch=0-step=10.ckpt epoch=1-step=20-v1.ckpt last{,-v1,-v2}.ckpt",
            {10: "epoch=0-step=10.ckpt", 20: "epoch=1-step=20-v1.ckpt"},
            id="Lightning",
        ),
        pytest.param(
            "checkpoint_00000{0,1}/{algorithm_state.pkl,policies/pol_1/policy_state.pkl} result.json",
            {0: "checkpoint_000000", 1: "checkpoint_000001"},
            id="RLlib",
        ),
        pytest.param(
            "weights.01-0.53.hdf5 weights.02-0.41.hdf5",
            {1: "weights.01-0.53.hdf5", 2: "weights.02-0.41.hdf5"},
            id="Keras",
        ),
        pytest.param(
            "{100,200,300.orbax-checkpoint-tmp-7}/{_CHECKPOINT_METADATA,default/ocdbt.process_0/d/a1}",
            {100: "100", 200: "200"},
            id="orbax",
        ),
        pytest.param(
            "checkpoint-{0,25,-1}/_METADATA config.json log-actor-{0,1}.txt learner.jsonl",
            {0: "checkpoint-0", 25: "checkpoint-25"},
            id="OpenSpiel's AlphaZero",
        ),
        pytest.param(
            "checkpoint-{25,-1}{,-optimizer}.pt vpnet.pb", {25: "checkpoint-25.pt"}, id="the same in C++"
        ),
        pytest.param(
            "step_100.onnx step_100.onnx.data step_200.onnx.data", {100: "step_100.onnx"}, id="torch"
        ),
        pytest.param(
            "{model,optimizer}_3.pt stats_3.json best_3.pt rank0.log", {3: "model_3.pt"}, id="by hand"
        ),
        pytest.param("w1.bin w2.bin connect4.bin", {1: "w1.bin", 2: "w2.bin"}, id="numbers in words"),
        pytest.param("ckpt_12_{000,500}.pt", {12000: "ckpt_12_000.pt", 12500: "ckpt_12_500.pt"}, id="groups"),
        pytest.param("ckpt_7.json", {7: "ckpt_7.json"}, id="text alone"),
    ],
)
def test_a_trainers_folder_is_read_as_its_series(tmp_path, names, expected):
    assert read(lay_out(tmp_path, names)) == expected


@pytest.mark.parametrize(
    ("names", "meant"),
    [
        pytest.param(
            "checkpoint_000000978_4005888.pth best_000000978_4005888_reward_-2.500.pth checkpoint_temp",
            {4005888: "checkpoint_000000978_4005888.pth"},
            id="Sample Factory",
        ),
        pytest.param(
            "checkpoint ckpt-3.{index,data-00000-of-00001}",
            {3: "ckpt-3.data-00000-of-00001 ckpt-3.index"},
            id="TensorFlow",
        ),
        ("{actor,critic}_5.pt", {5: "actor_5.pt"}),
        ("{actor,critic}_5.pt", {5: "actor_5.pt critic_5.pt"}),
        ("step_5.{onnx,pt}", {5: "step_5.onnx"}),
        ("ppo_seed{1,2}_step_5.pt", {5: "ppo_seed2_step_5.pt"}),
        ("ckpt_3_100.pt", {100: "ckpt_3_100.pt"}),
        ("epoch_10_250.pt", {10: "epoch_10_250.pt"}),
        ("ppo_10000_steps_2.zip", {10000: "ppo_10000_steps_2.zip"}),
        ("othello_8_e{5,6}.pt", {5: "othello_8_e5.pt", 6: "othello_8_e6.pt"}),
        ("net_{1ep_87,2ep_91}.pt", {1: "net_1ep_87.pt", 2: "net_2ep_91.pt"}),
        ("ppo_ent0.{1_5,01_7}_steps.zip", {5: "ppo_ent0.1_5_steps.zip"}),
    ],
)
def test_where_it_cannot_tell_it_asks_and_offers_the_answer(tmp_path, names, meant):
    with pytest.raises(InvalidInputError, match=r"Which .*\?") as question:
        read(lay_out(tmp_path, names))

    offered = [shlex.split(line)[1] for line in str(question.value).splitlines() if "--glob" in line]
    assert meant in [read(tmp_path, glob) for glob in offered]


@pytest.mark.parametrize(
    ("names", "has_runtime", "advice"),
    [
        ("ckpt_100.pt", False, "--runtime"),
        (
            "checkpoint-500/{model.safetensors,rng_state.pth}",
            False,
            r"checkpoint-\{step\}, name the --runtime",
        ),
        ("version_0/checkpoints/epoch=0-step=10.ckpt", True, "within it .*version_0/checkpoints"),
        ("checkpoint_p0/checkpoint_000000978_4005888.pth", True, "within it .*checkpoint_p0"),
        ("{0,1}/step_100.pt", True, "within it"),
        ("ppo.cleanrl_model events.out.tfevents.1798761600.desk", True, "matchyard submit"),
        ("Pong__ppo__1__1798761600/ppo.cleanrl_model", True, "no series"),
        ("last-v2.ckpt", True, "no series"),
        ("connect4.onnx", False, "no series"),
        ("best_acc{95,96}.onnx", False, "no series"),
        ("metrics_100.json latest.pt", True, r"--glob 'metrics_\{step\}\.json'"),
        ("b6c96-{s12-d45,s22-d55}/model.bin.gz", True, r"--glob 'b6c96-s\{step\}-d\*'"),
        ("ppo_100/model.pt", True, r"--glob 'ppo_\{step\}'"),
    ],
)
def test_a_folder_with_no_series_gets_advice_and_no_guess(tmp_path, names, has_runtime, advice):
    folder = Folder(lay_out(tmp_path, names), None, has_runtime)

    assert folder.read().entries == []
    assert re.search(advice, folder.advice())


@pytest.mark.parametrize(
    ("first", "later"), [("net_100_wr87.pt", "net_200_wr93.pt"), ("best_{1,2}.pt", "model_100.pt")]
)
def test_it_asks_when_later_names_show_that_it_may_follow_the_wrong_series(tmp_path, first, later):
    folder = Folder(lay_out(tmp_path, first), None, True)
    folder.settled_on = folder.read().pattern
    lay_out(tmp_path, later)

    with pytest.raises(InvalidInputError, match=r"Which .*\?"):
        folder.read()


def test_a_series_that_is_under_way_is_followed_when_another_turns_up(tmp_path):
    folder = Folder(lay_out(tmp_path, "step_{1,2}.pt"), None, True)
    folder.settled_on = folder.read().pattern
    lay_out(tmp_path, "step_3_final.pt")

    assert [entry.step for entry in folder.read().entries] == [1, 2]


def test_with_no_runtime_only_what_plays_by_itself_is_taken(tmp_path):
    assert read(lay_out(tmp_path / "a", "step_5.{onnx,pt}"), has_runtime=False) == {5: "step_5.onnx"}
    assert read(lay_out(tmp_path / "b", "step_5/{model.onnx,args.json}"), has_runtime=False) == {5: "step_5"}


def test_a_pattern_with_no_step_in_it_only_narrows_the_files(tmp_path):
    lay_out(tmp_path, "{checkpoint-5,tmp-checkpoint-9}/{model,other}.onnx")

    assert read(tmp_path, "**/model.onnx") == {5: "checkpoint-5/model.onnx"}


@pytest.mark.parametrize("glob", ["/all/*", "../*", "", "a**b", "{step}_{step}"])
def test_a_bad_pattern_is_refused(tmp_path, glob):
    with pytest.raises(InvalidInputError, match="pattern"):
        read(lay_out(tmp_path, "1_1"), glob)


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("000100.onnx", 100),
        ("ppo2_1200.onnx", 1200),
        ("a2c_CartPole-v1_5000_steps.zip", 5000),
        ("ppo_epoch12_acc95.onnx", 12),
        ("ckpt_1200_loss0.53.onnx", 1200),
        ("Step_10k.ONNX", 10_000),
        ("model.300.onnx", 300),
        ("model300.onnx", 300),
        ("weights_7.f16", 7),
        ("ckpt_300_fp16_seed7_v2.onnx", 300),
        ("gen_12_elo_1534.onnx", 12),
        ("policy.step300.onnx", 300),
        ("ppo_2.5M.onnx", 2_500_000),
        ("checkpoint-800/model_v2.onnx", 800),
        ("step_1200/policy_0.onnx", 1200),
        ("10000_steps/policy_0.onnx", 10_000),
        ("step_1_500_000.onnx", 1_500_000),
        ("step_1,500.onnx", 1500),
        ("step_100_2.onnx", 100),
        ("step_100_128x128.onnx", 100),
        ("step_1.5e+06.onnx", 1_500_000),
        ("ppo_2e5steps.onnx", 200_000),
        ("ppo_lr3e-4_500.onnx", 500),
        ("epoch_3_steps_50.onnx", 50),
        ("run_2024_steps_500.onnx", 500),
        ("epoch_10_123.45.pt", 10),
        ("connect4_100.onnx", 100),
        ("gomoku_15x15_100.pt", 100),
        ("ppo_seed_1_100.pt", 100),
        ("ppo_v2_500_steps.zip", 500),
        ("c4_1_500_000.onnx", 1_500_000),
        ("hex_11_it0003.pt", 3),
    ],
)
def test_the_step_is_the_labelled_number_or_the_only_one(name, step):
    assert (read_name(name, False).step, read_name(name, False).choices) == (step, ())


@given(
    st.lists(st.sampled_from([*"_-.=[]*? #é", "step", "acc", "v", "k", "e", "1", "20", "300"]), max_size=9)
)
def test_the_pattern_that_is_printed_gives_the_step_that_was_read(words):
    name = read_name(path := f"a{''.join(words)}.pt", False)

    assert name.step is None or name.choices or "-v" in path or step_by(name.pattern, path) == name.step
