import pytest

from matchyard.errors import InvalidInputError
from matchyard.formats.manifest import read_manifest


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("matchyard.toml", 'build = "make\xa0-j2"', "no-break space"),
        ("matchyard.toml", r'run = "target\release\bot"', "write paths with /"),
        ("matchyard.toml", 'build = ""\r\nrun =\xa0"./bot"', r"That line is 'run =\\xa0"),
        ("Matchyard.TOML", 'run = "./bot"', "Rename it to matchyard.toml"),
        ("matchyard.toml.txt", 'run = "./bot"', "Rename it to matchyard.toml"),
    ],
)
def test_what_an_editor_hides_is_named(tmp_path, name, text, cause):
    (tmp_path / name).write_bytes(text.encode("utf-8-sig"))

    with pytest.raises(InvalidInputError, match=cause):
        read_manifest(tmp_path)


def test_a_command_of_several_lines_is_the_same_when_saved_on_windows(tmp_path):
    (tmp_path / "matchyard.toml").write_bytes(b'build = """\r\ncmake .\r\nmake\r\n"""\r\n')

    assert read_manifest(tmp_path).build == "cmake .\nmake\n"
