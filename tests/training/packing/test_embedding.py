import subprocess
import unicodedata
from hashlib import sha256

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.errors import InvalidInputError
from matchyard_training.packing.characters import from_characters, source_length, to_characters
from matchyard_training.packing.embedding import embed
from matchyard_training.packing.files import pack_file

from tests.support import need_program

WEIGHTS = np.random.default_rng(0).normal(0, 20, 100_000).astype(np.int8).tobytes()


@given(st.binary(max_size=200))
def test_bytes_survive_15_bits_to_a_character_and_an_editors_normalising(content):
    text = to_characters(content)

    assert source_length(text) == -(-len(content) * 8 // 15)
    assert from_characters(unicodedata.normalize("NFC", text)).startswith(content)


@given(st.binary(max_size=200))
def test_python_source_gets_its_weights_below_what_must_stay_first(content):
    source = (
        '#!/usr/bin/env python3\n"""A bot."""\nfrom __future__ import annotations\nseen = matchyard_weights\n'
    )
    scope = {}

    packed = embed(content, source, ".py")

    exec(packed, scope)
    assert packed.startswith("#!")
    assert (scope["seen"], scope["__doc__"]) == (content, "A bot.")


@pytest.mark.parametrize("top", ["", "#!/usr/bin/env python3\n", '# -*- coding: latin-1 -*-\n"""A bot."""\n'])
def test_python_source_declares_utf8_which_old_pythons_need_for_a_long_line(top):
    scope = {}

    packed = embed(WEIGHTS, f"{top}# matchyard:weights\nseen = matchyard_weights\n", ".py")

    exec(packed.encode(), scope)
    assert scope["seen"] == WEIGHTS
    assert packed.splitlines()[top.startswith("#!")] == "# coding: utf-8"


def test_a_marker_inside_a_class_leaves_the_weights_in_reach_of_all():
    source = "class Bot:\n    # matchyard:weights\n    def load(self):\n        return matchyard_weights\n"
    scope = {}

    exec(embed(WEIGHTS, source, ".py").encode(), scope)

    assert scope["Bot"]().load() == WEIGHTS


def test_cpp_source_gets_its_weights_at_its_marker(tmp_path):
    contents = [
        WEIGHTS,
        b"",
        b"\xff" * 5000,
        *(np.random.default_rng(size).bytes(size) for size in range(1, 24)),
    ]
    spaces = (
        embed(content, f"namespace n{index} {{\n// matchyard:weights\n}}\n", ".cpp")
        for index, content in enumerate(contents)
    )
    writes = (
        f"fwrite(n{i}::matchyard_weights, 1, n{i}::matchyard_weights_size, stdout);"
        for i in range(len(contents))
    )
    (tmp_path / "bot.cpp").write_text(
        f"#include <cstdio>\n{''.join(spaces)}int main() {{{''.join(writes)}}}", "utf-8"
    )

    subprocess.run([need_program("g++"), "-std=gnu++17", "bot.cpp", "-o", "bot"], cwd=tmp_path, check=True)

    assert subprocess.check_output([tmp_path / "bot"]) == b"".join(contents)
    assert len(embed(WEIGHTS, "", ".cpp")) < len(WEIGHTS) * 6.6 / 15  # Their entropy is 6.4 bits


def test_source_saved_on_windows_packs_as_a_clean_one_does(tmp_path):
    source = "import sys\n# matchyard:weights\nprint(len(matchyard_weights))\n"
    (tmp_path / "weights").write_bytes(b"123")
    (tmp_path / "BOT.PY").write_text(source, "utf-8-sig", newline="\r\n")

    pack_file(tmp_path / "weights", tmp_path / "out.py", into=tmp_path / "BOT.PY")

    note = f"# matchyard: packed from {sha256(b'123').hexdigest()}\n"
    assert (tmp_path / "out.py").read_bytes().decode() == embed(b"123", source, ".py") + note


def test_the_users_source_is_never_overwritten(tmp_path):
    (tmp_path / "weights").write_bytes(b"123")
    (tmp_path / "bot.py").write_text("pass\n")

    with pytest.raises(InvalidInputError, match="overwritten"):
        pack_file(tmp_path / "weights", tmp_path / "bot.py", into=tmp_path / "bot.py")

    assert (tmp_path / "bot.py").read_text() == "pass\n"
