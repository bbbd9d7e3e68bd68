"""The adapter of PettingZoo (Terry and others, the Farama Foundation), for AEC and parallel environments."""

import ast
import base64
import importlib
import importlib.util
import inspect
import io
import random
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, Final

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo.utils import wrappers

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.games.libraries.environment import Environment, Layout, Turn
from matchyard.games.libraries.episodes import cause_of
from matchyard.imports import import_root

MASK: Final = "action_mask"
# They only check what is checked here anyway, and take a third of the time of a Connect Four move.
CHECKING_WRAPPERS: Final = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)
LITERALS: Final = {"true": True, "false": False, "none": None, "null": None}
PICTURE_SIDE: Final = 480
CLASSIC: Final = "pettingzoo.classic."
# The interface has no names for actions, but these environments know them.
CLASSIC_NAMES: Final[dict[str, Callable[[Any, int, int], object]]] = {
    "chess": lambda env, seat, action: sys.modules[f"{CLASSIC}chess.chess_utils"].action_to_move(
        env.board, action, seat
    ),
    "connect_four": lambda env, seat, action: f"column {action + 1}",
    "go": lambda env, seat, action: (
        "pass" if action == env._N**2 else f"row {action // env._N + 1}, column {action % env._N + 1}"
    ),
    "rps": lambda env, seat, action: env._moves[action].lower(),
    "tictactoe": lambda env, seat, action: f"column {action // 3 + 1}, row {action % 3 + 1}",
    "leduc_holdem": lambda env, seat, action: env.env.actions[action],
    "texas_holdem": lambda env, seat, action: env.env.actions[action],
    "texas_holdem_no_limit": lambda env, seat, action: env.env.actions(action).name.lower(),
}


class PettingZoo(Environment):
    def __init__(self, target: str, parameters: Mapping[str, Any], seats: int | None) -> None:
        self._target, module = target, _load(target)
        makers = {
            name: getattr(module, name)
            for name in ("env", "parallel_env")
            if callable(getattr(module, name, None))
        }
        if not makers:
            raise InvalidInputError(f"{target} has neither env() nor parallel_env().")
        self._make: Callable[..., Any] = next(iter(makers.values()))
        self.parameters = _typed(parameters, getattr(module, "raw_env", self._make))
        try:
            env = self._new_env()
        except InvalidInputError:
            if len(makers) == 1:
                raise
            self._make = makers["parallel_env"]  # `env` may only wrap it, and take fewer options.
            env = self._new_env()
        self.simultaneous = not hasattr(env, "agent_iter") or bool(env.metadata.get("is_parallelizable"))
        if self.simultaneous and "parallel_env" in makers:
            self._make = makers["parallel_env"]
        modes = getattr(env, "metadata", {}).get("render_modes", ())
        # Without pygame, "human" means printing. With it, that mode waits after each frame.
        wanted = ["rgb_array", "ansi", *["human"] * ("pygame" not in sys.modules)]
        self._render_mode = next((mode for mode in wanted if mode in modes), None)
        self._seats = [_Seat(env, agent) for agent in env.possible_agents]
        if not self._seats:
            raise InvalidInputError(f"{target} has no possible_agents.")
        # Seats with spaces of their own share the largest, padded with zeros and illegal actions.
        shapes = {seat.shape for seat in self._seats}
        shape = shapes.pop() if len(shapes) == 1 else (max(seat.size for seat in self._seats),)
        self.layout = Layout(len(self._seats), shape, max(seat.actions for seat in self._seats))
        self._episodes: dict[int, _Episode] = {}

    def reset(self, slots: list[int], seeds: list[int]) -> None:
        for slot, seed in zip(slots, seeds, strict=True):
            if slot not in self._episodes or self._episodes[slot].filmed != self.filming:
                self.note_progress()
                self._episodes[slot] = self._new_episode()
            self._episodes[slot].seed, self._episodes[slot].calls = seed, 0
        for episode in self._each(slots):
            episode.reset()

    def look(self, slots: list[int], *, observe: bool) -> Turn:
        asked = [(row, *one) for row, slot in enumerate(slots) for one in self._episodes[slot].asked]
        masks = np.zeros((len(asked), self.layout.actions), np.bool_)
        seen = np.zeros((len(asked), max(seat.size for seat in self._seats)), np.float32)
        for place, (_, number, observation, info) in enumerate(asked):
            seat = self._seats[number]
            masks[place, : seat.actions] = seat.mask(observation, info)
            if observe:
                seen[place, : seat.size] = seat.flat(observation)
        if not masks.any(axis=1).all():
            raise RefereeError(f"{self._target} asks an agent whose action_mask allows nothing.")
        if not np.isfinite(seen).all():
            raise RefereeError(f"{self._target} gave an observation that holds NaN or infinity.")
        rows, seats = np.array([one[:2] for one in asked], np.int64).reshape(-1, 2).T
        returns = np.array([self._episodes[slot].returns for slot in slots], np.float64)
        return Turn(rows, seats, masks, seen if observe else None, returns)

    def step(self, slots: list[int], asked: NDArray[np.bool_], actions: NDArray[np.int32]) -> None:
        chosen = (actions + [seat.first_action for seat in self._seats]).tolist()
        for episode, own in zip(self._each(slots), chosen, strict=True):
            episode.step(own)

    def glimpse(self, slot: int) -> list[bytes]:
        observations = self._episodes[slot].observations()
        return [
            seat.flat(observations[seat.agent]).tobytes() if observations.get(seat.agent) is not None else b""
            for seat in self._seats
        ]

    def render(self, slot: int) -> dict[str, str]:
        episode = self._episodes[slot]
        with redirect_stdout(io.StringIO()) as printed:
            drawing = episode.env.render() if episode.filmed and self._render_mode else None
        if isinstance(drawing, np.ndarray):
            return {"picture": _png(drawing)}
        if text := printed.getvalue() if drawing is None else str(drawing):
            return {"text": text}
        seen = [
            f"{self._seats[seat].agent} observes\n{observation}" for seat, observation, _ in episode.asked
        ]
        return {"text": "\n".join(seen)}

    def action_name(self, slot: int, seat: int, action: int) -> str:
        env = self._episodes[slot].env.unwrapped
        if (
            type(env).__module__.startswith(CLASSIC)
            and (game := env.metadata["name"].rpartition("_v")[0]) in CLASSIC_NAMES
        ):
            return str(CLASSIC_NAMES[game](env, seat, action))
        names = getattr(env, "metadata", {}).get("action_names", ())
        return str(names[action] if action < len(names) else action + self._seats[seat].first_action)

    def _new_env(self, **more: str) -> Any:
        try:
            return self._make(**self.parameters, **more)
        except Exception as error:
            given = self.parameters or "no options"
            raise InvalidInputError(
                f"{self._target} cannot be made with {given} ({cause_of(error)})."
            ) from error

    def _new_episode(self) -> "_Episode":
        env = None
        if self.filming and self._render_mode:
            with suppress(InvalidInputError):  # Not every environment that lists its modes takes one.
                env = self._new_env(render_mode=self._render_mode)
        env = env or self._new_env()
        while type(env) in CHECKING_WRAPPERS:
            env = env.env
        kind = _TurnBased if hasattr(env, "agent_iter") else _Parallel
        return kind(env, [seat.agent for seat in self._seats], self.filming)

    def _each(self, slots: list[int]) -> Iterator["_Episode"]:
        """With `reseeds`, each episode finds the global generators as if it were the only one."""
        before = self.reseeds and (random.getstate(), np.random.get_state())
        try:
            for episode in map(self._episodes.__getitem__, slots):
                self.note_progress()
                if before:
                    episode.calls += 1
                    random.seed(episode.calls << 32 | episode.seed)
                    np.random.seed(random.getrandbits(32))
                yield episode
        finally:
            if before:
                random.setstate(before[0])
                np.random.set_state(before[1])


class _Seat:
    """Reads one agent's observations."""

    def __init__(self, env: Any, agent: Any) -> None:
        self.agent, choices, space = agent, env.action_space(agent), env.observation_space(agent)
        if not isinstance(choices, spaces.Discrete):
            raise InvalidInputError(
                f"The actions of {agent} are a {choices}. Only a Discrete space can be played."
            )
        self.actions, self.first_action = int(choices.n), int(choices.start)
        self._key: str | None = "observation"  # Some declare the space of this part alone.
        if isinstance(space, spaces.Dict):
            parts = [(key, part) for key, part in space.items() if key != MASK]
            self._key, space = parts[0] if len(parts) == 1 else (None, spaces.Dict(parts))
        if not space.is_np_flattenable:
            raise InvalidInputError(f"The observations of {agent} are a {space}, which has no fixed size.")
        self._space, self.size = space, int(spaces.flatdim(space))
        self._is_array = isinstance(space, spaces.Box | spaces.MultiBinary)
        self.shape: tuple[int, ...] = (self._is_array and space.shape) or (self.size,)

    def flat(self, observation: Any) -> NDArray[Any]:
        seen: Any = (
            observation if self._key is None or not isinstance(observation, dict) else observation[self._key]
        )
        if not self._is_array:
            seen = spaces.flatten(self._space, seen)
        flat = np.asarray(seen).ravel()
        if len(flat) != self.size:
            raise RefereeError(
                f"{self.agent} observed {len(flat)} values, but its space has the shape {self.shape}."
            )
        return flat

    def mask(self, observation: Any, info: Any) -> Any:
        mask = observation.get(MASK) if isinstance(observation, dict) else None
        if mask is None and (mask := info.get(MASK) if info else None) is None:
            return True
        if len(mask) != self.actions:
            raise RefereeError(f"{self.agent} has {self.actions} actions, but an action_mask of {len(mask)}.")
        return mask


class _Episode:
    def __init__(self, env: Any, agents: list[Any], filmed: bool) -> None:
        self.env, self.filmed, self.seed, self.calls = env, filmed, 0, 0
        self.seats = {agent: seat for seat, agent in enumerate(agents)}
        self.asked: list[tuple[int, Any, Any]] = []  # Each seat, with its observation and its info
        self.returns = [0.0] * len(agents)

    def reset(self) -> None:
        raise NotImplementedError

    def step(self, actions: list[int]) -> None:
        raise NotImplementedError

    def observations(self) -> Mapping[Any, Any]:
        raise NotImplementedError


class _TurnBased(_Episode):
    _paid = False  # Whether last() has given a reward in any episode

    def reset(self) -> None:
        self.returns = [0.0] * len(self.seats)
        self.env.reset(seed=self.seed)
        self._ask()

    def step(self, actions: list[int]) -> None:
        self.env.step(actions[self.asked[0][0]])
        self._ask()

    def observations(self) -> Mapping[Any, Any]:
        seen = {}
        for agent in self.env.agents:
            with suppress(Exception):  # Some can observe only for the agent that is to move.
                seen[agent] = self.env.observe(agent)
        return seen

    def _ask(self) -> None:
        env, self.asked = self.env, []
        for _ in range(len(self.seats) + 1):
            if not env.agents:
                return
            agent = env.agent_selection
            _, reward, terminated, truncated, info = env.last(observe=False)
            if reward:
                self.returns[self.seats[agent]] += float(reward)
                self._paid = True
            if not (terminated or truncated):
                self.asked = [(self.seats[agent], env.observe(agent), info)]
                return
            if all(env.terminations[other] or env.truncations[other] for other in env.agents):
                # Stepping them out would change nothing but leave a board that many cannot render.
                for other in env.agents:
                    if other != agent:
                        self.returns[self.seats[other]] += float(env._cumulative_rewards[other])
                if not (self._paid or any(self.returns)) and any(env.rewards.values()):
                    raise RefereeError(
                        "last() never gives its `rewards`: step() must call _accumulate_rewards()."
                    )
                return
            env.step(None)
        raise RefereeError("An agent that has finished stays in `agents` after step(None).")


class _Parallel(_Episode):
    def reset(self) -> None:
        self.returns = [0.0] * len(self.seats)
        self._observations, infos = self.env.reset(seed=self.seed)
        self._ask(self.env.agents, infos)

    def step(self, actions: list[int]) -> None:
        joint = {agent: actions[self.seats[agent]] for agent in self._acting}
        self._observations, rewards, terminations, truncations, infos = self.env.step(joint)
        for agent, reward in rewards.items():
            self.returns[self.seats[agent]] += float(reward)
        self._ask(
            [one for one in self.env.agents if not (terminations.get(one) or truncations.get(one))], infos
        )

    def observations(self) -> Mapping[Any, Any]:
        return dict(self._observations)

    def _ask(self, agents: list[Any], infos: Mapping[Any, Any]) -> None:
        self._acting = list(agents)
        self.asked = [(self.seats[agent], self._observations[agent], infos.get(agent)) for agent in agents]


def _load(target: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            if not target.endswith(".py"):
                return importlib.import_module(target)
            path = Path(target).absolute()
            root = import_root(path)
            sys.path[:0] = [str(root)] * (str(root) not in sys.path)
            if root != path.parent:
                return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
            spec: Any = importlib.util.spec_from_file_location(f"matchyard_environment_{path.stem}", path)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return module
    except Exception as error:
        hint = " Install it, or name its file, which ends in .py." * (
            getattr(error, "name", None) in (target, target.partition(".")[0])
        )
        raise InvalidInputError(f"{target} cannot be imported ({cause_of(error)}).{hint}") from error


def _typed(parameters: Mapping[str, Any], maker: Any) -> dict[str, Any]:
    """Text is read as a Python literal, unless the parameter's default is itself text."""
    defaults = {name: one.default for name, one in inspect.signature(maker).parameters.items()}
    typed = {}
    for name, value in parameters.items():
        default = defaults.get(name)
        if name == "render_mode":
            raise InvalidInputError("render_mode is no option: Matchyard sets it when it draws a replay.")
        if isinstance(value, str) and not isinstance(default, str):
            with suppress(ValueError, SyntaxError):
                value = LITERALS[value.lower()] if value.lower() in LITERALS else ast.literal_eval(value)
        if isinstance(default, int | float) and not isinstance(value, int | float | None):
            raise InvalidInputError(
                f"The option {name}={value!r} is not of the type {type(default).__name__}."
            )
        typed[name] = value
    return typed


def _png(pixels: NDArray[Any]) -> str:
    import pygame  # Most environments draw with it, and the extra installs it.

    surface = pygame.surfarray.make_surface(pixels[..., :3].astype(np.uint8).swapaxes(0, 1))
    if (scale := PICTURE_SIDE / max(surface.get_size())) < 1:
        surface = pygame.transform.smoothscale_by(surface, scale)
    file = io.BytesIO()
    pygame.image.save(surface, file, "frame.png")
    return base64.b64encode(file.getvalue()).decode()
