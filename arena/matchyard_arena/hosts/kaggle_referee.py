"""Steps one game of kaggle-environments, match after match, for agents that run elsewhere.

The arguments are the game and its configuration as JSON. The first answer describes the game. Then:

    seed seats             opens a match, and is answered with the configuration that agents are given
    seat seconds action    once for each seat that was asked; the action is JSON, TIMEOUT or ERROR

Each step is a count, and that many lines of `seat limit_s observation`. After a count of 0 come the outcome
and the episode.
"""

import gc
import json
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib import metadata
from types import SimpleNamespace
from typing import Any, Final

from matchyard_arena.hosts.kaggle_library import import_library, own_streams, seed_chance

SEED_KEYS: Final = ("seed", "randomSeed")
PLAIN: Final = frozenset({int, float, str, bool, type(None)})
MOST_REMEMBERED_CHECKS: Final = 4096
# Their rules touch only the copy of the state that they are handed, so a finished step never changes.
SELF_CONTAINED: Final = ("kaggriculture", "orbit_wars")

encode = json.JSONEncoder(default=lambda value: getattr(value, "tolist", value.__repr__)()).encode
encode_word = lru_cache(1024)(encode)


class Game:
    def __init__(self, name: str, configuration: dict[str, Any]) -> None:
        self._name, self._configuration = name, configuration
        self._library = import_library(name)
        self._env = self._library.make(name, dict(configuration))
        if unknown := sorted(set(configuration) - set(self._env.specification.configuration)):
            known = ", ".join(self._env.specification.configuration)
            sys.exit(f"{name} has no option {unknown[0]}. It has {known}.")
        self._schema = self._env._Environment__state_schema
        self._texts: dict[int, tuple[Any, str]] = {}  # By id, with the value that keeps the id its own
        self._quicken()

    def describe(self, with_viewer: bool) -> dict[str, Any]:
        env, renderer = self._env, self._env.html_renderer
        viewer = renderer(*[env, "html"][: renderer.__code__.co_argcount]) if with_viewer else ""
        return {
            "version": metadata.version("kaggle-environments"),
            "seats": env.specification.agents,
            "partners": list(env.agents),
            # Older games draw through a page that loads its libraries from other hosts.
            "viewer": viewer if isinstance(viewer, str) and viewer.lstrip().startswith("<") else "",
        }

    def play(self, seed: int, seats: int) -> Iterator[str]:
        """Yields what to send, and reads the actions from stdin."""
        seed_chance(seed)
        seeds = {key: seed for key in SEED_KEYS if key in self._env.specification.configuration}
        env = self._library.make(self._name, self._configuration | seeds)
        self._texts.clear()
        env.reset(seats)
        text = json.dumps(env.configuration | dict.fromkeys(seeds)) + "\n"
        faults: list[Any] = [None] * seats
        while not env.done:
            asked = [seat for seat, state in enumerate(env.state) if state.status == "ACTIVE"]
            text += f"{len(asked)}\n"
            for seat in asked:
                seen = _visible(env.state[0], env.state[seat], self._schema.properties)["observation"]
                limit_s = env.configuration.actTimeout + seen["remainingOverageTime"]
                text += f"{seat} {limit_s} {self._json(seen, 1)}\n"
            yield text
            text, actions, logs = "", [None] * seats, [dict[str, float]() for _ in range(seats)]
            for _ in asked:
                seat_text, seconds, action = sys.stdin.readline().split(" ", 2)
                actions[int(seat_text)], logs[int(seat_text)] = (
                    self._action(action),
                    {"duration": float(seconds)},
                )
            for seat, state in enumerate(self._step(env, actions, logs)):
                if state.status not in ("ACTIVE", "INACTIVE", "DONE") and not faults[seat]:
                    faults[seat] = [state.status, len(env.steps) - 1]
        outcome = {
            "rewards": [state.reward for state in env.state],
            "faults": faults,
            "turns": len(env.steps) - 1,
        }
        yield f"{text}0\n{json.dumps(outcome, default=float)}\n{self._episode(env)}\n"

    def _step(self, env: Any, actions: list[Any], logs: list[dict[str, float]]) -> Any:
        """The library copies the state before the rules, and again after. The first may be enough."""
        if self._name not in SELF_CONTAINED:
            return env.step(actions, logs)
        core, copied = self._library.core, None
        usual = core.structify

        def copy_once(state: Any) -> Any:
            nonlocal copied
            copied = state if state is copied else usual(state)
            return copied

        core.structify = copy_once
        try:
            return env.step(actions, logs)
        finally:
            core.structify = usual

    def _json(self, value: Any, depth: int) -> str:
        """Seats and the episode share the parts that lie this deep. Each is encoded once."""
        if type(value) in (int, str):
            return encode_word(value)
        if self._name not in SELF_CONTAINED or not isinstance(value, list | dict):
            return encode(value)
        if depth and isinstance(value, list):
            return f"[{', '.join([self._json(one, depth - 1) for one in value])}]"
        if depth and isinstance(value, dict):
            pairs = [
                f"{encode_word(str(key))}: {self._json(one, depth - 1)}" for key, one in dict.items(value)
            ]
            return f"{{{', '.join(pairs)}}}"
        if id(value) not in self._texts:
            self._texts[id(value)] = value, encode(value)
        return self._texts[id(value)][1]

    def _action(self, text: str) -> Any:
        if text == "TIMEOUT\n":
            return self._library.errors.DeadlineExceeded()
        try:
            return json.loads(text)
        except (RecursionError, ValueError) as error:
            return error

    def _episode(self, env: Any) -> str:
        core = self._library.core
        usual, core.copy = core.copy, SimpleNamespace(deepcopy=lambda value: value)
        try:
            return self._json(env.toJSON(), 5)  # Its steps, a step, a seat, an observation, a part
        finally:
            core.copy = usual

    def _quicken(self) -> None:
        """Most of the library's time goes to building and checking the same schemas at every step."""
        core, action_schema = self._library.core, self._schema.properties.action
        usual_check, usual_structify = core.process_schema, core.structify
        validator_for = self._library.utils.jsonschema.validators.validator_for
        # The library has checked the schemas themselves by now.
        self._library.utils.jsonschema = SimpleNamespace(
            validate=lambda data, schema: validator_for(schema)(schema).validate(data)
        )
        core.Environment._Environment__state_schema = self._schema

        @lru_cache(MOST_REMEMBERED_CHECKS)
        def checked(schema: str | None, data: str) -> str:
            return json.dumps(usual_check(json.loads(schema) if schema else action_schema, json.loads(data)))

        def check(schema: Any, data: Any) -> Any:
            try:
                texts = None if schema is action_schema else json.dumps(schema), json.dumps(data)
            except TypeError:
                return usual_check(schema, data)
            return json.loads(checked(*texts))

        def structify(value: Any) -> Any:
            if isinstance(value, list):
                if PLAIN.issuperset(map(type, value)):
                    return list(value)
                return [one if type(one) in PLAIN else structify(one) for one in value]
            if not isinstance(value, dict):
                return value
            made = dict.__new__(struct)
            dict.update(made, value)
            if not PLAIN.issuperset(map(type, dict.values(value))):
                for key, one in dict.items(value):
                    if type(one) not in PLAIN:
                        made[key] = structify(one)
            dict.pop(made, "items", None)
            made.__dict__.update(made)
            return made

        struct: Any = type(usual_structify({}))
        core.process_schema, core.structify = check, structify


def _visible(shared: Any, own: Any, properties: Any) -> dict[str, Any]:
    """A seat's state without what is hidden, and with what the first seat's holds for all."""
    seen = dict(own)
    for key, described in properties.items():
        if described.get("hidden"):
            seen.pop(key, None)
        elif described.get("shared"):
            seen[key] = shared[key]
        elif key in own and isinstance(own[key], dict) and isinstance(described.get("properties"), dict):
            seen[key] = _visible(shared[key], own[key], described["properties"])
    return seen


def main(name: str, configuration: str, *flags: str) -> None:
    answers, game = own_streams(), Game(name, json.loads(configuration))

    def send(text: str) -> None:
        answers.write(text.encode())
        answers.flush()

    send(json.dumps(game.describe("--viewer" in flags)) + "\n")
    gc.freeze()
    gc.set_threshold(200_000)  # Every step is kept, so collecting as often as usual would find nothing.
    while line := sys.stdin.readline():
        for text in game.play(*map(int, line.split())):
            send(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
