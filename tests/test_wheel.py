"""The wheel, installed away from the checkout and made read-only, and used by an ordinary user."""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import venv
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import pytest

from tests.arena.identities import _become
from tests.support import ROOT, free_port, wait_until


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    pytest.importorskip("hatchling", reason="needs hatchling to build without a network")
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    return next(folder.iterdir())


@pytest.fixture
def installation(wheel):
    """An environment that borrows our dependencies, but not the checkout. pytest's folders are private."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", wheel], check=True)
        (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run(["chmod", "-R", "a+rX,a-w", folder], check=True)
        yield folder


@pytest.fixture
def start(installation):
    """Starts the installed command in an empty home."""
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        yield lambda *words: subprocess.Popen(
            [installation / "bin/matchyard", *map(str, words)],
            cwd=home,
            env={"HOME": home, "PATH": "/usr/bin:/bin"},
            preexec_fn=partial(_become_ordinary, home),
        )


def _become_ordinary(home):
    _become("ordinary user")
    os.chdir(home)


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    packages = [ROOT / name for name in build["targets"]["wheel"]["packages"]]
    files = {
        path.relative_to(package.parent).as_posix()
        for package in packages
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }

    with zipfile.ZipFile(wheel) as archive:
        assert files - set(archive.namelist()) == set()


def test_the_demo_plays_and_shows_its_pages_and_a_starter_bot_runs(start, capfd):
    port = free_port()
    demo = start("demo", "--port", port, "--workers", 1, "--nice", 0)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as site:
            match = wait_until(lambda: _newest_match(site, demo), timeout=240, interval=0.5)
            pages = [site.get(path) for path in ("/", "/leagues/seabed", f"/matches/{match}", "/docs")]
            assets = {
                url for page in pages for url in re.findall(r'(?:src|href)="(/static[^"]+)"', page.text)
            }

            assert [page.status_code for page in pages] == [200] * 4
            assert assets
            assert [url for url in assets if not site.get(url).is_success] == []
    finally:
        demo.terminate()
    assert demo.wait(60) == 0

    assert start("starter", "seabed", "bot.py").wait() == 0
    assert start("play", "seabed", "bot.py", "builtin:random", "--json").wait() == 0
    assert '"faults": [null, null]' in capfd.readouterr().out


def _newest_match(site, demo):
    assert demo.poll() is None
    with suppress(httpx.TransportError):
        matches = site.get("/api/v1/leagues/seabed/matches", params={"limit": 1}).json().get("items")
        return matches and matches[0]["id"]
