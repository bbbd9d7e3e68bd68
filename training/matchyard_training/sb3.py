"""A Stable-Baselines3 callback that enters checkpoints in a league, and heeds its verdict."""

import copy
import inspect
import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from matchyard.errors import InvalidInputError, MachineError
from matchyard.formats.companions import NORMALISER_MEMBER
from matchyard.runs.live import LiveRun
from matchyard_training.ppo.plan import OnFinding

EVERY_S: Final = 60.0
NOT_HYPERPARAMETERS: Final = ("device", "env", "policy", "tensorboard_log", "verbose")

logger = logging.getLogger(__name__)


class LeagueCallback(BaseCallback):
    run: LiveRun  # While the model learns

    def __init__(
        self,
        league: str,
        run: str,
        *,
        every_steps: int | None = None,
        on_go_back: str = "warn",
        **options: Any,
    ) -> None:
        """Enters a checkpoint each minute or `every_steps`, and at the end. `options` are `LiveRun`'s."""
        super().__init__()
        if on_go_back not in list(OnFinding):
            raise InvalidInputError(f"on_go_back is one of {', '.join(OnFinding)}, not {on_go_back!r}.")
        self._league, self._name, self._options = league, run, options
        self._every_steps, self._reaction = every_steps, OnFinding(on_go_back)
        self._saved_step, self._saved_at = 0, 0.0
        self._told: int | None = None
        self._statistics: dict[int, Any] = {}  # The normaliser's, by step

    def _on_training_start(self) -> None:
        options = self._options.copy()
        hyperparameters = hyperparameters_of(self.model) | dict(options.pop("hyperparameters", None) or {})
        self.run = LiveRun(self._league, self._name, hyperparameters=hyperparameters, **options)
        self.run.open(from_step=self.model.num_timesteps)
        self._saved_step, self._saved_at = self.model.num_timesteps, time.monotonic()

    def _on_rollout_start(self) -> None:
        """Between an update and the next rollout, the weights may be saved or replaced."""
        if self._reaction is OnFinding.ROLLBACK and (step := self._news()) is not None:
            self._roll_back(step)
        elif self._every_steps is None:
            if time.monotonic() >= self._saved_at + EVERY_S:
                self._save()
        elif self.model.num_timesteps >= self._saved_step + self._every_steps:
            self._save()

    def _on_step(self) -> bool:
        if self._reaction is OnFinding.ROLLBACK:
            return True
        return self._news() is None or self._reaction is OnFinding.WARN

    def _on_training_end(self) -> None:
        if self._told is None or self._reaction is not OnFinding.STOP:
            self._save()
        self.run.close()

    def _news(self) -> int | None:
        """The step to go back to, once."""
        verdict, step = self.run.verdict, self.run.go_back_to
        if verdict is None or step is None or step == self._told:
            return None
        self._told = step
        logger.warning("The league says: %s. %s", verdict.title, verdict.reason)
        return step

    def _save(self) -> None:
        if (step := self.model.num_timesteps) <= self._saved_step:
            return
        with TemporaryDirectory() as folder:
            self.model.save(path := Path(folder, f"step_{step}.zip"))
            if normaliser := self.model.get_vec_normalize_env():
                normaliser.save(str(path.with_name(NORMALISER_MEMBER)))
                self._statistics[step] = copy.deepcopy(getattr(normaliser, "obs_rms", None))
            self.run.add(path, step)
        self._saved_step, self._saved_at = step, time.monotonic()

    def _roll_back(self, step: int) -> None:
        try:
            with TemporaryDirectory() as folder:
                self.model.set_parameters(str(self.run.roll_back(Path(folder, "model.zip"))))
        except (MachineError, InvalidInputError) as error:
            logger.warning("Training goes on, and will be rolled back later. %s", error)
        else:
            if (normaliser := self.model.get_vec_normalize_env()) and self._statistics.get(step):
                normaliser.obs_rms = copy.deepcopy(self._statistics[step])
        self._told = None


def hyperparameters_of(model: BaseAlgorithm) -> dict[str, object]:
    """The arguments of its class that it keeps under their own names."""
    names = (name for name in inspect.signature(type(model)).parameters if not name.startswith("_"))
    kept = {
        name: getattr(model, name)
        for name in names
        if name not in NOT_HYPERPARAMETERS and hasattr(model, name)
    }
    return {"algorithm": type(model), "policy": type(model.policy), "n_envs": model.n_envs} | kept
