"""Stands for `matchyard` in the docs' examples: the real command, with less to play."""

import sys

from typer.main import get_command

from matchyard_cli.main import build_app, main

# These run until they are stopped, or for minutes. Tests of their own run them.
ONLY_PARSED = ("up", "demo", "server", "worker", "train", "tune halite")
QUICK_LEAGUE = {"placing_games": 8, "placed_elo": 200, "exploit_cpu_s": 0}
# Each takes the place of the example's own value.
ADDED = {
    "league create": [f"--set={name}={value}" for name, value in QUICK_LEAGUE.items()],
    "play": ["--games=2", "--jobs=1"],
    "tune": ["--games=16", "--jobs=1"],
    "pick --budget": ["--budget=200"],
    "exploit": ["--minutes=0.005"],
    "gate": ["--workers=1"],
    "watch": ["--once"],
    "entrant challenge": ["--rounds=2"],
}


def parse(words):
    """Exit with 2 if the real command would refuse these words."""
    root = get_command(build_app())
    waiting = [root]
    for command in waiting:
        command.callback = None
        waiting += getattr(command, "commands", {}).values()
    try:
        root.main(words)
    except SystemExit as end:
        if end.code:
            raise


def put(flag, words):
    name = flag.rpartition("=")[0]
    for place, word in enumerate(words):
        if word == name or (word == "--set" and f"--set={words[place + 1]}".startswith(f"{name}=")):
            del words[place : place + 2]
    words.append(flag)


def rehearse(words):
    if any(words[: len(start)] == start for start in map(str.split, ONLY_PARSED)):
        parse(words)
        return
    sys.argv[1:] = words
    for key, flags in ADDED.items():
        if key.split()[0] == words[0] and set(key.split()) <= set(words):
            for flag in flags:
                put(flag, sys.argv)
    try:
        main()
    except SystemExit as end:
        if (words[0], end.code) != ("gate", 1):  # Either verdict will do.
            raise


if __name__ == "__main__":
    rehearse(sys.argv[1:])
