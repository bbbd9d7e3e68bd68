import io
import os
import tarfile

import pytest

from matchyard.errors import InvalidInputError, TooLargeError, UnplayableBotError
from matchyard.formats import bundles
from matchyard.formats.bundles import bundle
from matchyard.formats.manifest import Manifest, read_manifest

from tests.arena.bots import write_files


def names(bundled):
    with tarfile.open(fileobj=io.BytesIO(bundled.content)) as archive:
        return archive.getnames()


def test_a_folder_is_bundled_without_its_history_or_build_output(tmp_path):
    left_out = [".git/HEAD", "target/release/bot", "out/CMakeCache.txt", "out/bot", "env/pyvenv.cfg"]
    write_files(tmp_path, dict.fromkeys(["Cargo.toml", "src/main.rs", "src/target/mod.rs", *left_out], ""))

    assert names(bundle(tmp_path)) == ["Cargo.toml", "src/main.rs", "src/target/mod.rs"]


def test_the_same_files_give_the_same_bytes(tmp_path):
    first = write_files(tmp_path / "first", {"a": "1", "b/c": "2"})
    second = write_files(tmp_path / "second", {"b/c": "2", "a": "1"})
    os.utime(second / "a", (1, 1))
    (second / "a").chmod(0o700)

    assert bundle(first).content == bundle(second).content


def test_links_to_shared_code_are_followed_but_not_in_circles(tmp_path):
    write_files(tmp_path, {"bot/main.py": "", "shared/tools.py": ""})
    (tmp_path / "bot/shared").symlink_to("../shared")
    (tmp_path / "shared/again").symlink_to("../bot")

    assert names(bundle(tmp_path / "bot")) == ["main.py", "shared/tools.py"]


def test_what_cannot_be_bundled_is_refused_with_the_cause(tmp_path, monkeypatch):
    with pytest.raises(InvalidInputError, match="no file or folder"):
        bundle(tmp_path / "missing")
    with pytest.raises(InvalidInputError, match="no files in it"):
        bundle(tmp_path)
    monkeypatch.setattr(bundles, "MAX_FILES", 2)
    with pytest.raises(TooLargeError, match="more than 2 files"):
        bundle(write_files(tmp_path, dict.fromkeys("abc", "")))


def test_a_failed_build_stops_the_upload(tmp_path, capfd):
    with pytest.raises(UnplayableBotError, match="exited with status 4"):
        bundle(tmp_path, build="echo oops; exit 4")

    assert capfd.readouterr() == ("", "oops\n")


def test_a_manifest_reads_back_what_it_writes(tmp_path):
    manifest = Manifest(build="", run='./b "é\\n"\n', arguments=["-d", "3"], environment={"A_B": "😀"})
    (tmp_path / "matchyard.toml").write_text(manifest.as_toml())

    assert read_manifest(tmp_path) == manifest


def test_a_manifest_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "matchyard.toml").write_bytes(b'\xef\xbb\xbfrun = "./bot"\r\n\r\n[gate]\r\nleague = "a"\r\n')

    manifest = read_manifest(tmp_path)

    assert (manifest.run, manifest.gate) == ("./bot", {"league": "a"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('run = "x"'.encode("utf-16"), "not UTF-8"),
        (b"run = " + b"[" * 5000, "nested too deeply"),
        (b"#" * 70_000, "over 64 KiB"),
        (b'run = ["./bot"]', "valid string"),
        (b'run = "a\\u0000"', "control character"),
    ],
    ids=["utf-16", "deep", "large", "list", "nul"],
)
def test_a_bad_manifest_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "matchyard.toml").write_bytes(content)

    with pytest.raises(InvalidInputError, match=cause):
        read_manifest(tmp_path)
