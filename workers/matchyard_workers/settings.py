"""How one worker process is set up. Each setting is read from the environment, as `MATCHYARD_NAME`."""

from pathlib import Path

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class WorkerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MATCHYARD_", env_ignore_empty=True)

    url: str
    token: SecretStr | None = None
    token_file: Path | None = None  # Read once the server answers, since a new server writes it
    machine: str
    worker_name: str
    data: Path | None = None  # The data folder of a server on this machine, to hide from bots
    trust_bots: bool = False
    warm_games: list[str] = ["seabed"]  # Whose kernels are loaded while no job waits
    warm_backwards: bool = False
    health_file: Path | None = None  # Touched after each heartbeat, for a container's health check
    log_json: bool = False
