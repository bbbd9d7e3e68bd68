"""What the docs point to exists: pages, headings, files, commands, flags and benchmarks."""

import re
from functools import cache
from itertools import pairwise
from urllib.parse import urlsplit

from typer.main import get_command

from matchyard_cli.main import build_app

from tests.docs.pages import PAGES, each_page, inline, tokens
from tests.support import ROOT

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# Of Java, and of the program that the page on tuning makes up.
OTHERS_FLAGS = {"--add-opens", "--margin", "--braking"}


def anchors(page):
    titles = [text.content for head, text in pairwise(tokens(page)) if head.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def targets(page):
    """The file and the heading of each link within the project."""
    links = [
        urlsplit(one.attrs.get("href") or one.attrs["src"]) for one in inline(page, "link_open", "image")
    ]
    return [
        ((page.parent / link.path).resolve() if link.path else page, link.fragment)
        for link in links
        if not link.scheme
    ]


@cache
def root_command():
    return get_command(build_app())


def flags_of(command):
    own = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(["--help"], *map(flags_of, getattr(command, "commands", {}).values()))


def benchmarks_flags(text):
    names = re.findall(r"benchmarks\.([a-z_]+)", text)
    sources = [path for name in names for path in ROOT.glob(f"benchmarks/{name}*") if path.stem == name]
    assert len(sources) == len(names), f"one of {names} does not exist"
    files = [file for path in sources for file in ([path] if path.is_file() else path.glob("*.py"))]
    return set().union(*(FLAG.findall(file.read_text()) for file in files))


@each_page
def test_links_lead_to_files_and_headings_that_exist(page):
    broken = [
        f"{path}#{heading}"
        for path, heading in targets(page)
        if not path.exists() or (heading and heading not in anchors(path))
    ]

    assert broken == []


def test_the_readme_links_to_every_page_of_the_manual():
    linked = {path for path, _ in targets(ROOT / "README.md")}

    assert {page for page in PAGES if page.is_relative_to(ROOT / "docs")} <= linked


@each_page
def test_commands_and_flags_in_running_text_exist(page):
    others = OTHERS_FLAGS | benchmarks_flags(page.read_text())
    for text in (span.content for span in inline(page, "code_inline")):
        command, words = root_command(), text.split()
        if words[0] == "matchyard":
            for word in words[1:]:
                if hasattr(command, "commands") and not word.startswith("-"):
                    assert word in command.commands, text
                    command = command.commands[word]
        elif not (words[0].startswith("--") or words[0] in command.commands):
            continue
        assert set(FLAG.findall(text)) <= flags_of(command) | others, text


@each_page
def test_benchmarks_and_their_flags_exist(page):
    for text in re.findall(r"python -m benchmarks\.[a-z_]+[^`\n]*", page.read_text()):
        assert set(FLAG.findall(text)) <= benchmarks_flags(text), text
