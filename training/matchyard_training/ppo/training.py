"""A training run: the learner's updates, and between them its opponents, checkpoints and league."""

import math
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Final

import numpy as np
import psutil
import torch
from torch.utils.tensorboard.writer import SummaryWriter

from matchyard.errors import ConflictError, InvalidInputError, UnplayableBotError
from matchyard.games.interface import Setup
from matchyard.networks.graph import Layer
from matchyard.networks.initial import network_of
from matchyard.validation import validate
from matchyard.wire.entrants import EntrantDraft
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_training.envs.batched import BatchedEnv
from matchyard_training.envs.survey import single_hands
from matchyard_training.ppo.folder import RunFolder, export, read_layers
from matchyard_training.ppo.learner import EXPLOITER, Learner, Report
from matchyard_training.ppo.link import LeagueLink, opponent_query
from matchyard_training.ppo.plan import OnFinding, Plan, Progress
from matchyard_training.ppo.pool import Pool, sparring_builtins
from matchyard_training.ppo.settings import Hyperparameters, settings_for

# A resumed run keeps these.
SHAPE_OF_A_RUN: Final = ("matches", "turns", "league_share", "exploiter_share", "seed")
UNRECORDED_RULES: Final = {"game": "seabed", "options": {}, "seats": 2}  # Of a state that names none
CPU_CHECK_S: Final = 1.0


def train(plan: Plan) -> tuple[Path, Progress]:
    """Train until a limit of the plan, a finding or Ctrl-C. Returns the last checkpoint."""
    with ExitStack() as resources:
        run = Run(plan, resources)
        interrupted, exported_at = resources.enter_context(_interruptions()), time.monotonic()
        while not interrupted.is_set() and not run.is_spent() and run.heed_verdict():
            run.update()
            if time.monotonic() - exported_at >= plan.export_every_s:
                exported_at = time.monotonic()
                run.save()
        return run.save(), run.progress()


class Run:
    def __init__(self, plan: Plan, resources: ExitStack) -> None:
        validate(EntrantDraft, {"run": plan.run, "step": 0}, "The run's name")
        self._plan, self._folder = plan, RunFolder(plan.folder)
        saved = self._folder.load_state() if plan.resume else None
        if not saved and (self._folder.state.exists() or self._folder.steps()):
            raise ConflictError(f"{plan.folder} holds a run. Go on with --resume, or choose another --run.")
        setup, initial = _edition(plan, saved)
        self._setup = single_hands(setup)
        self._settings = settings = _settings(plan, self._setup, saved)
        device, threads = _device(plan), plan.threads or torch.get_num_threads()
        resources.enter_context(self._folder.locked())
        self._arena = resources.enter_context(Arena(trust_bots=plan.trust_bots))
        contested = math.ceil(settings.matches * settings.league_share)
        env = BatchedEnv(
            self._setup,
            settings.matches,
            seed=settings.seed,
            contested=contested,
            shaping=settings.shaping,
            resumable=True,
            arena=self._arena,
            resolve=self._resolve,
        )
        self.learner = Learner(resources.enter_context(env), settings, device)
        resources.callback(torch.set_num_threads, torch.get_num_threads())
        if settings.overlap and threads > 1:
            threads //= 2
            helper = ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(threads,))
            self.learner.helper = resources.enter_context(helper)
        torch.set_num_threads(threads)
        self._pool = Pool.of(plan.opponents or (() if plan.own_past_only else sparring_builtins(self._setup)))
        self._heeded: list[str] = []
        self._bots: dict[str, Bot] = {}
        self._temperatures: dict[str, float] = {}  # Of the league's opponents
        self._against_exploiter: dict[str, float] = {}
        if saved:
            self._restore(saved)
        if initial:
            self.learner.start_from(initial)
        for opponent in plan.opponents:
            env.admit(opponent)
        self._link = None
        if plan.league:
            query = opponent_query(plan.run, settings.opponents_at_once, plan.own_past_only)
            wanted = query if contested and not plan.opponents else None
            self._link = resources.enter_context(
                LeagueLink(plan.league, plan, self._folder, settings.model_dump(), wanted)
            )
        self._log = resources.enter_context(
            SummaryWriter(str(self._folder.logs), purge_step=self.learner.steps + 1)
        )
        self._first_steps, self._began, self._cpu_before = (
            self.learner.steps,
            time.monotonic(),
            family_cpu_s(),
        )
        self._cpu_s, self._cpu_checked = 0.0, self._began

    def update(self) -> None:
        learner, settings = self.learner, self._settings
        if settings.league_share:
            if learner.updates % settings.snapshot_every == 0 and not self._plan.opponents:
                past_self = export(learner.average, self._folder.pool / f"step_{learner.steps}.onnx")
                self._pool.add_past_self(self._folder.name_of(past_self))
            if learner.updates % settings.redraw_every == 0:
                random = np.random.default_rng([settings.seed, learner.updates])
                learner.env.opponents = self._offered() or self._pool.draw(settings.opponents_at_once, random)
        report = learner.update()
        self._pool.record(report.scores)
        if scores := report.scores.get(EXPLOITER):
            self._against_exploiter[EXPLOITER] = float(np.mean(scores))
        self._write_log(report)
        self._plan.on_progress(self.progress())

    def is_spent(self) -> bool:
        plan, done = self._plan, self.progress()
        limits = (
            (plan.steps, done.steps),
            (plan.minutes, done.wall_s / 60),
            (plan.cpu_minutes, done.cpu_s / 60),
        )
        return any(limit is not None and spent >= limit for limit, spent in limits)

    def heed_verdict(self) -> bool:
        """Act once on each verdict that says to go back. Returns whether to go on."""
        link = self._link
        verdict, step = (link.verdict, link.go_back_to) if link else (None, None)
        if link is None or verdict is None or step is None or verdict.title in self._heeded:
            return True
        self._plan.on_note(f"The league says: {verdict.title}. {verdict.reason}")
        if self._plan.on_finding == OnFinding.ROLLBACK and self._roll_back(step):
            link.abandon_after(step)
            return True
        self._heeded.append(verdict.title)
        if self._plan.on_finding == OnFinding.STOP:
            self._plan.on_note("Stopping.")
        return self._plan.on_finding != OnFinding.STOP

    def save(self) -> Path:
        """The state goes first: a checkpoint past the saved state could be written twice, differently."""
        steps, env = self.learner.steps, self.learner.env
        if self.learner.updates:
            run_state = {
                "rules": _rules_of(self._plan.setup),
                "features": self.learner.env.contract.version,
                "settings": self._settings.model_dump(),
                "pool": asdict(self._pool),
                "heeded": self._heeded,
                "temperatures": self._temperatures,
            }
            self._folder.save_state({"learner": self.learner.snapshot(), **run_state})
            in_use = {*self._pool.scores, *env.opponents, *env.playing()}
            self._folder.prune_pool(in_use)
            self._arena.keep([self._bots[name] for name in in_use & self._bots.keys()])
        path = self._folder.checkpoint(steps)
        if not path.exists():
            self._plan.on_export(export(self.learner.average, path), self.progress())
        if self._link:
            self._link.wake()
        return path

    def progress(self) -> Progress:
        now, steps = time.monotonic(), self.learner.steps
        if now - self._cpu_checked >= CPU_CHECK_S:
            self._cpu_s, self._cpu_checked = family_cpu_s() - self._cpu_before, now
        speed = (steps - self._first_steps) / max(now - self._began, 1e-9)
        scores = self._pool.outsider_scores() | self._against_exploiter
        return Progress(steps, speed, now - self._began, self._cpu_s, scores)

    def _restore(self, saved: Mapping[str, Any]) -> None:
        before, outsiders = Pool(**saved["pool"]), self._pool.scores
        kept = {
            name: score
            for name, score in before.scores.items()
            if name in outsiders or name in before.past_selves
        }
        self._pool, self._heeded = replace(before, scores=outsiders | kept), saved["heeded"]
        self._temperatures = saved.get("temperatures", {})
        self.learner.restore(saved["learner"])

    def _offered(self) -> dict[str, float]:
        """The league's opponents, less any that cannot play here."""
        playable = {}
        for name, (weight, temperature) in self._link.opponents.items() if self._link else ():
            if temperature is not None:
                self._temperatures[name] = temperature
            try:
                self.learner.env.admit(name)
                playable[name] = weight
            except (UnplayableBotError, InvalidInputError) as error:
                self._plan.on_note(f"An opponent is left out: {error}")
        return playable

    def _resolve(self, name: str) -> Bot:
        path = self._folder.path / name
        bot = self._arena.resolve(str(path) if path.parent == self._folder.pool else name, self._setup)
        self._bots[name] = replace(bot, temperature=self._temperatures.get(name, bot.temperature))
        return self._bots[name]

    def _roll_back(self, step: int) -> bool:
        if not self._folder.checkpoint(step).exists():
            self._plan.on_note(f"Cannot roll back: {self._folder.checkpoint(step)} is gone.")
            return False
        self.learner.start_from(read_layers(self._setup, self._folder.checkpoint(step))[1])
        self._plan.on_note(f"Rolled back to the weights of {self._plan.run}@{step}.")
        return True

    def _write_log(self, report: Report) -> None:
        scalars = {f"ppo/{name}": value for name, value in report.metrics.items()}
        scalars["speed/steps_per_s"] = self.progress().steps_per_s
        titles = self._link.titles if self._link else {}
        for name, scores in report.scores.items():
            if name is not None:
                title = titles.get(name, "past" if name.startswith(f"{self._folder.pool.name}/") else name)
                scalars[f"score/{title.partition('@')[0]}"] = float(np.mean(scores))
        for tag, value in scalars.items():
            self._log.add_scalar(tag, value, self.learner.steps)


def _edition(plan: Plan, saved: Mapping[str, Any] | None) -> tuple[Setup, dict[str, Layer] | None]:
    """The setup with the run's version of the features, and the weights that it starts from."""
    setup, layers = plan.setup.with_newest_features(), None
    if saved:
        if (rules := saved.get("rules", UNRECORDED_RULES)) != _rules_of(plan.setup):
            options = "".join(f" --option {name}={value}" for name, value in rules["options"].items())
            raise InvalidInputError(
                f"This run is one of: train {rules['game']} --seats {rules['seats']}{options}"
            )
        setup = plan.setup.with_features(saved.get("features"))
    elif plan.initial:
        setup, layers = read_layers(plan.setup, plan.initial)
    elif plan.features:
        setup = plan.setup.with_features(plan.features)
    version = network_of(setup.game).contract.version
    if plan.features not in (None, version):
        raise InvalidInputError(
            f"These weights are for version {version} of the features, not {plan.features}."
        )
    return setup, layers


def _settings(plan: Plan, setup: Setup, saved: Mapping[str, Any] | None) -> Hyperparameters:
    if not saved:
        no_novice = dict.fromkeys(setup.game.training.penalties if plan.initial else (), 0)
        return settings_for(setup, {**no_novice, **plan.settings})
    before = settings_for(setup, saved["settings"])
    settings = settings_for(setup, {**before.model_dump(), **plan.settings})
    for name in SHAPE_OF_A_RUN:
        if getattr(settings, name) != (kept := getattr(before, name)):
            raise InvalidInputError(
                f"This run has {name}={kept}. To change it, start anew --from a checkpoint."
            )
    return settings


def _rules_of(setup: Setup) -> dict[str, Any]:
    return {"game": setup.game.name, "options": setup.options.model_dump(mode="json"), "seats": setup.seats}


def _device(plan: Plan) -> str:
    if plan.device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=plan.device)
    except (RuntimeError, AssertionError) as error:
        raise InvalidInputError(f"torch cannot use the device {plan.device!r}: {error}") from error
    return plan.device


def family_cpu_s() -> float:
    """With that of the sandboxed host in which ONNX opponents play."""
    total = time.process_time()
    for child in psutil.Process().children(recursive=True):
        try:
            total += sum(child.cpu_times()[:2])
        except psutil.Error:
            continue
    return total


@contextmanager
def _interruptions() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that the update in hand is finished and saved."""
    interrupted = threading.Event()
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handlers.callback(signal.signal, number, signal.signal(number, lambda *_: interrupted.set()))
        yield interrupted
