"""Runs a Kaggle submission, or one of a game's own agents, for one match after another.

The arguments are the game, and the submission's file or the agent's name. A line that starts with "!" opens a
match and holds its configuration. Any other is an observation, and is answered with an action.
"""

import gc
import json
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matchyard_arena.hosts.kaggle_library import import_library, own_streams, seed_chance


class Struct(dict[str, Any]):
    """As the library's own: its keys are attributes too."""

    def __init__(self, entries: dict[str, Any]) -> None:
        dict.update(self, entries)
        entries.pop("items", None)
        object.__setattr__(self, "__dict__", entries)  # The decoder has no more use for it.

    def __setattr__(self, name: str, value: Any) -> None:
        self.__dict__[name] = self[name] = value


class SeededRandom(random.Random):
    """Some games' agents make a generator of their own, which would draw its seed from the system."""

    def __init__(self, x: int | None = None) -> None:
        super().__init__(random.getrandbits(64) if x is None else x)


class Submission:
    def __init__(self, game: str, file: str) -> None:
        self.path = Path(file).absolute()
        self._code = compile(self.path.read_bytes(), self.path, "exec")
        sys.path.append(str(self.path.parent))
        if any(b"kaggle_environments" in path.read_bytes() for path in self.path.parent.rglob("*.py")):
            import_library(game)  # On Kaggle it is loaded before the clock starts.

    def load(self) -> Callable[..., Any]:
        """Its own modules start afresh in each match, while the libraries that they import stay warm."""
        folder = f"{self.path.parent}/"
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder):
                del sys.modules[name]
        names: dict[str, Any] = {}
        exec(self._code, names)
        callables: list[Callable[..., Any]] = [value for value in names.values() if callable(value)]
        if not callables:
            sys.exit(
                f"{self.path.name} defines no function. Kaggle calls the last one as agent(obs, config)."
            )
        return callables[-1]


def main(game: str, name: str) -> None:
    answers, decode = own_streams(), json.JSONDecoder(object_hook=Struct).decode
    encode = json.JSONEncoder(
        default=repr
    ).encode  # What JSON cannot hold is no valid action on Kaggle either.
    submission = Submission(game, name) if name.endswith(".py") else None
    partner = None if submission else import_library(game).environments[game]["agents"][name]
    if partner:
        vars(random)["Random"] = SeededRandom
    agent, opening = partner, ""
    gc.freeze()
    answers.write(b"ready\n")
    answers.flush()
    for line in sys.stdin:
        if line.startswith("!"):
            seed, _, opening = line[1:].partition(" ")
            agent = partner
            if partner:
                seed_chance(int(seed))
                getattr(partner, "reset", int)()
            continue
        configuration = decode(opening)
        if submission:
            agent = agent or submission.load()
            configuration["__raw_path__"] = str(submission.path)
        assert agent
        arguments = [decode(line), configuration][
            : getattr(getattr(agent, "__code__", None), "co_argcount", 2)
        ]
        action = encode(agent(*arguments))
        sys.stdout.flush()
        answers.write(f"{action}\n".encode())
        answers.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
