import io
import os
import subprocess
import tarfile
import tracemalloc

import pytest

from matchyard.errors import InvalidInputError, TooLargeError, UnplayableBotError
from matchyard.formats import bundles
from matchyard.formats.bundles import bundle, bundle_weights
from matchyard.formats.manifest import Manifest, read_manifest

from tests.arena.bots import write_files
from tests.support import need_program


def names(bundled):
    with tarfile.open(fileobj=io.BytesIO(bundled.content)) as archive:
        return archive.getnames()


def test_a_folder_is_bundled_without_its_history_or_build_output(tmp_path):
    left_out = [".git/HEAD", "target/release/bot", "out/CMakeCache.txt", "out/bot", "env/pyvenv.cfg"]
    write_files(tmp_path, dict.fromkeys(["Cargo.toml", "src/main.rs", "src/target/mod.rs", *left_out], ""))

    assert names(bundle(tmp_path)) == ["Cargo.toml", "src/main.rs", "src/target/mod.rs"]


def repository(folder, files, *tracked):
    write_files(folder, files)
    for command in (["init", "--quiet"], ["add", "--force", ".gitignore", *tracked]):
        subprocess.run([need_program("git"), *command], cwd=folder, check=True)
    return folder


def test_what_git_ignores_is_left_out_and_named_but_weights_are_sent(tmp_path, caplog):
    private = ["bot/.env", "bot/keys.json", "bot/wandb/a/settings", "bot/wandb/b.log", "bot/new/é\x1b.json"]
    sent = ["main.py", "net/step_5.onnx", "net/step_5.onnx.data", "new/tools.py", "tracked.json"]
    files = dict.fromkeys([*private, *(f"bot/{name}" for name in sent)], "")
    repository(tmp_path, files | {".gitignore": ".env\n*.json\nwandb/\nnet/\n"}, "bot/tracked.json")

    assert names(bundle(tmp_path / "bot")) == sent
    assert "'.env', 'keys.json', 'new/é\\x1b.json', 'wandb/'. To send one" in caplog.text


def test_ignored_files_are_sent_if_the_manifest_or_the_build_asks_for_them(tmp_path):
    manifest = 'run = "node out/bot.js"\ninclude = ["books/", "*.pkl"]\n'
    ignored = dict.fromkeys(["books/a.txt", "net.pkl", "out/bot.js", "out/old.js", "token"], "")
    repository(tmp_path, ignored | {"matchyard.toml": manifest, ".gitignore": "books\n*.pkl\nout\ntoken\n"})

    built = bundle(tmp_path, build="touch out/chunk.js .env")

    assert names(built) == [
        ".gitignore",
        "books/a.txt",
        "matchyard.toml",
        "net.pkl",
        "out/bot.js",
        "out/chunk.js",
    ]


def test_linked_folders_and_inner_repositories_keep_their_private_files_too(tmp_path):
    repository(
        tmp_path, dict.fromkeys(["bot/main.py", "shared/a.py", "shared/key"], "") | {".gitignore": "key"}
    )
    repository(tmp_path / "bot/lib", {"b.py": "", "token": "", ".gitignore": "token"})
    (tmp_path / "bot/shared").symlink_to("../shared")

    assert names(bundle(tmp_path / "bot")) == ["lib/.gitignore", "lib/b.py", "main.py", "shared/a.py"]


def test_a_folder_that_is_ignored_whole_or_not_in_git_loses_only_its_env(tmp_path):
    files = dict.fromkeys(["dist/.env.local", "dist/bot.js", "dist/state.json"], "")
    for root in (
        write_files(tmp_path / "plain", files),
        repository(tmp_path / "git", files | {".gitignore": "dist"}),
    ):
        assert (
            names(bundle(root / "dist")) == names(bundle_weights(root / "dist")) == ["bot.js", "state.json"]
        )


def test_nothing_is_sent_if_git_cannot_say_what_is_private(tmp_path, monkeypatch):
    repository(tmp_path, {"main.py": "", ".gitignore": ""})
    monkeypatch.setenv("PATH", "")

    with pytest.raises(InvalidInputError, match="Install git"):
        bundle(tmp_path)


@pytest.mark.parametrize("pack", [bundle, bundle_weights])
@pytest.mark.parametrize("name", ["net", "net/weights.bin"])
def test_large_weights_are_never_held_in_memory(tmp_path, pack, name):
    write_files(tmp_path, {"net/weights.bin": ""})
    (tmp_path / "net/weights.bin").write_bytes(os.urandom(8 << 20))

    tracemalloc.start()
    packed = pack(tmp_path / name)
    assert packed.artifact.sha256
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 2 << 20 < 8 << 20 <= packed.size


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
