"""Our trainer's run in a league: it uploads the folder's checkpoints, and draws opponents."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from matchyard.client import Client
from matchyard.errors import InvalidInputError
from matchyard.runs.live import LiveRun
from matchyard.runs.outbox import Checkpoint, stamp_of
from matchyard.wire.bots import BotKind
from matchyard.wire.guard import OpponentQuery
from matchyard_arena.resolving import COMMAND_PREFIX
from matchyard_training.ppo.folder import RunFolder
from matchyard_training.ppo.plan import Plan


class LeagueLink(LiveRun):
    def __init__(
        self,
        league: str,
        plan: Plan,
        folder: RunFolder,
        settings: Mapping[str, object],
        query: OpponentQuery | None,
    ) -> None:
        # Starting from a file uses it up as an outsider, just as playing it does.
        met = [bot for bot in plan.opponents if not bot.startswith(COMMAND_PREFIX)]
        used = [
            *(bot if bot.startswith("builtin:") else Path(bot) for bot in met),
            *filter(None, [plan.initial]),
        ]
        super().__init__(league, plan.run, hyperparameters=settings, trained_against=used, note=plan.on_note)
        self.opponents: dict[str, tuple[float, float | None]] = {}  # Each one's weight and temperature
        self.titles: dict[str, str] = {}  # The league's name for each opponent
        self._setup, self._folder, self._query = plan.setup, folder, query
        self._drawn_at: int | None = None  # How many checkpoints there were
        self.wake()

    def wake(self) -> None:
        """The folder keeps every checkpoint, so none needs a copy."""
        for step in set(self._folder.steps()) - self._uploader.steps:
            path = self._folder.checkpoint(step)
            self._uploader.offer(Checkpoint(step, path.stat().st_mtime_ns, stamp_of([path]), (path,)))
        self._woken.set()

    def _how_to_send(self) -> str:
        checkpoints = str(self._folder.checkpoint(0).parent)
        watch = shlex.join(
            ["matchyard", "watch", checkpoints, "--league", self.league, "--run", self.details.name]
        )
        return f"--resume sends them, and so does: {watch}"

    def _prepare(self, client: Client) -> None:
        league, setup = client.league(self.league), self._setup
        theirs = {"game": league.game, "options": league.options, "seats": league.seats}
        ours = {
            "game": setup.game.name,
            "options": setup.options.model_dump(mode="json"),
            "seats": setup.seats,
        }
        for rule in (rule for rule in ours if ours[rule] != theirs[rule]):
            raise InvalidInputError(f"The league {league.name} has {rule}={theirs[rule]}, not {ours[rule]}.")
        super()._prepare(client)

    def _after_uploads(self, client: Client) -> None:
        if self._query and self._drawn_at != len(self._uploader.entrants):
            self._draw_opponents(client, self._query)
            self._drawn_at = len(self._uploader.entrants)
        super()._after_uploads(client)

    def _draw_opponents(self, client: Client, query: OpponentQuery) -> None:
        drawn = {}
        for opponent in client.sample_opponents(self.league, query):
            name = opponent.builtin or self._folder.name_of(
                client.download_opponent(opponent, self._folder.pool)
            )
            drawn[name], self.titles[name] = (opponent.weight, opponent.temperature), opponent.name
        self.opponents = drawn


def opponent_query(run: str, count: int, own_only: bool) -> OpponentQuery:
    return OpponentQuery(
        run=run, count=count, own_only=own_only, kinds=[BotKind.BUILTIN, BotKind.ONNX_POLICY]
    )
