import io
import tarfile
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.errors import UnplayableBotError
from matchyard_arena import archives
from matchyard_arena.archives import plain_name, unpack


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tar_of(members, compression="gz"):
    """A member is the content of a file, or the attributes of anything else."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            for attribute, value in (
                content if isinstance(content, dict) else {"size": len(content)}
            ).items():
                setattr(member, attribute, value)
            archive.addfile(member, None if isinstance(content, dict) else io.BytesIO(content))
    return buffer.getvalue()


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": target}


def unpacked(folder, content, filename="bot.zip"):
    (folder / "upload").write_bytes(content)
    root = unpack(folder / "upload", filename, folder / "out")
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


PLAIN = {"main.py": b"a", "lib/b.py": b"b"}


@pytest.mark.parametrize(
    "content",
    [
        zip_of(PLAIN),
        zip_of({"bot/": b"", "bot/main.py": b"a", "bot/lib/b.py": b"b"}),
        zip_of({"bot/bot/main.py": b"a", "bot/bot/lib/b.py": b"b"}),
        zip_of(
            {"bot/main.py": b"a", "bot/lib/b.py": b"b", "__MACOSX/bot/._main.py": b"?", ".DS_Store": b"?"}
        ),
        zip_of({"bot\\main.py": b"a", "bot\\lib\\": b"", "bot\\lib\\b.py": b"b"}),
        tar_of({"./main.py": b"a", "./._main.py": b"?", "./lib/b.py": b"b", "./.git/HEAD": b"?"}),
        *(tar_of(PLAIN, compression) for compression in ("", "bz2", "xz")),
    ],
    ids=["zip", "enclosed", "twice enclosed", "macos", "backslashes", "with .git", "tar", "bz2", "xz"],
)
@pytest.mark.parametrize("filename", ["bot.ZIP", "bot"])
def test_archives_as_tools_make_them_give_the_same_files(tmp_path, content, filename):
    assert unpacked(tmp_path, content, filename) == PLAIN


def test_links_within_the_bot_are_kept(tmp_path):
    members = {"bot/a": b"a", "bot/lib/soft": link("../a"), "bot/lib/hard": link("bot/a", tarfile.LNKTYPE)}

    assert unpacked(tmp_path, tar_of(members)) == {"a": b"a", "lib/soft": b"a", "lib/hard": b"a"}


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"../escaped": b"x"}, "outside its own folder"),
        ({"a/../../escaped": b"x"}, "outside its own folder"),
        ({"up": link(".."), "a": b""}, "outside the bot's folder"),
        ({"up": link(".."), "up/escaped": b"x"}, "damaged"),
        ({"here": link("."), "up": link("here/.."), "a": b""}, "outside the bot's folder"),
        ({"hard": link("../upload", tarfile.LNKTYPE)}, "outside its own folder"),
        ({"pipe": {"type": tarfile.FIFOTYPE}}, "a device or a pipe"),
        ({"a/" * 40 + "b": b""}, "too long or too deep"),
        ({"a" * 300: b""}, "too long or too deep"),
        ({"a": b"", "a/b": b""}, "damaged"),
        ({}, "no files in it"),
    ],
)
def test_an_archive_cannot_reach_outside_its_folder(tmp_path, members, cause):
    with pytest.raises(UnplayableBotError, match=cause):
        unpacked(tmp_path, tar_of(members))

    assert {path.name for path in tmp_path.iterdir()} == {"upload", "out"}


def test_an_absolute_path_is_refused(tmp_path):
    with pytest.raises(UnplayableBotError, match="outside its own folder"):
        unpacked(tmp_path, zip_of({str(tmp_path / "escaped"): b"x"}))

    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("pack", [zip_of, tar_of])
def test_an_archive_past_the_size_limit_is_refused_before_it_is_written(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1 << 20)

    with pytest.raises(UnplayableBotError, match="unpacks to over 1 MiB"):
        unpacked(tmp_path, pack({"zeros": bytes(4 << 20)}))

    assert not list((tmp_path / "out").iterdir())


def test_a_huge_tar_header_is_not_read_into_memory(tmp_path):
    with pytest.raises(UnplayableBotError, match="unpacks to over"):
        unpacked(tmp_path, tar_of({"a": {"pax_headers": {"comment": "x" * (4 << 20)}}}))


def test_an_archive_with_too_many_files_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILES", 20)

    with pytest.raises(UnplayableBotError, match="more than 20 files"):
        unpacked(tmp_path, zip_of({str(number): b"" for number in range(21)}))


@pytest.mark.parametrize("content", [b"", b"not an archive", zip_of(PLAIN)[:-30], tar_of(PLAIN)[:-12]])
def test_a_broken_archive_is_named_as_such(tmp_path, content):
    with pytest.raises(UnplayableBotError, match="damaged"):
        unpacked(tmp_path, content)


@given(st.sampled_from([zip_of(PLAIN), *(tar_of(PLAIN, kind) for kind in ("gz", "bz2", "xz"))]), st.data())
def test_damage_anywhere_is_the_uploads_fault_and_never_our_error(tmp_path_factory, content, data):
    damaged = bytearray(content)
    for _ in range(3):
        damaged[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    folder = tmp_path_factory.mktemp("damaged")

    with suppress(UnplayableBotError):
        unpacked(folder, damaged)

    assert {path.name for path in folder.iterdir()} == {"upload", "out"}


@given(st.text())
def test_any_filename_becomes_one_plain_name(filename):
    name = plain_name(filename)

    assert name.isprintable()
    assert "/" not in name
    assert name[0] not in ".-"
    assert len(name.encode()) <= 255
