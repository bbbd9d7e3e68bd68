"""When a checkpoint counts as completely written."""

import math

from hypothesis import given
from hypothesis import strategies as st

from matchyard_cli.watching.files import BROKEN_S, QUIET_S, quiet_needed_s
from matchyard_cli.watching.series import Entry

from tests.core.formats.test_companions import save_sb3, save_split


def wait_s(path, parts_before=None):
    return quiet_needed_s(Entry(1, (path,)), parts_before)


@given(st.floats(0, 1, exclude_max=True))
def test_an_onnx_file_is_whole_only_with_its_last_byte(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("run") / "step_1.onnx"
    whole = save_split(path).SerializeToString()

    path.write_bytes(whole[: int(share * len(whole))])
    assert wait_s(path) == BROKEN_S
    path.write_bytes(whole)
    assert wait_s(path) == 0


def test_an_onnx_file_waits_for_all_of_its_external_data(tmp_path):
    save_split(path := tmp_path / "step_1.onnx")
    data = (tmp_path / "step_1.onnx.data").read_bytes()

    (tmp_path / "step_1.onnx.data").write_bytes(data[:-1])
    assert wait_s(path) == math.inf
    (tmp_path / "step_1.onnx.data").write_bytes(data)
    assert wait_s(path) == 0


def test_a_zip_waits_for_a_normaliser_that_may_or_must_follow(tmp_path):
    first = save_sb3(tmp_path, "ppo_1_steps.zip")
    assert (wait_s(first), wait_s(first, parts_before=set())) == (QUIET_S, 0)
    with (tmp_path / "ppo_replay_buffer_1_steps.pkl").open("wb"):
        assert wait_s(first) == math.inf

    assert wait_s(save_sb3(tmp_path, first.name, "ppo_vecnormalize_1_steps.pkl")) == 0
    assert wait_s(save_sb3(tmp_path, "ppo_2_steps.zip"), parts_before=set()) == math.inf
