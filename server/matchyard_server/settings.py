"""How a server is set up. Each setting is also read from the environment, as `MATCHYARD_NAME`."""

import ipaddress
from pathlib import Path
from typing import Final, Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from matchyard.broker import embedded_broker_url
from matchyard.validation import validate

MB: Final = 2**20


class ServerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MATCHYARD_", env_ignore_empty=True)

    data: Path = Field(default_factory=lambda: user_data_path("matchyard"))
    host: str = "127.0.0.1"
    port: int = 8000
    public_url: str | None = None  # For links that leave the server, such as those in webhooks
    database_url: str | None = None  # SQLite in the data folder unless given
    broker_url: str | None = None  # The embedded broker in the data folder unless given
    admin_token: SecretStr | None = None  # Generated into the data folder unless given
    worker_token: SecretStr | None = None
    announce: bool = False  # Let commands on this machine find the server without MATCHYARD_URL
    trust_bots: bool = False  # Run a library's game without a sandbox, as `up --trust-bots` runs its bots
    log_json: bool = False
    log_level: Literal["info", "warning", "error"] = "info"

    max_upload_mb: int = 512
    max_request_mb: int = 1  # For requests that carry no file and no results
    requests_per_minute: int = 3000  # For each user or anonymous address; admins and workers are exempt
    uploads_per_day: int = 2000  # For each user; admins are exempt
    disk_mb_per_user: int = 10_240
    replay_budget_mb: float = 1024
    min_free_disk_mb: int = 64  # Uploads are refused below this, so that results still fit

    job_s: float = 1.0  # How long a job should take
    lease_s: float = 60.0
    heartbeat_s: float = 10.0

    @property
    def broker(self) -> str:
        return self.broker_url or embedded_broker_url(self.data)

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def url(self) -> str:
        """Where a client on this machine reaches the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def read_settings(**given: object) -> ServerSettings:
    """The environment's settings, under those of `given` that are not None."""
    values = {name: value for name, value in given.items() if value is not None}
    return validate(ServerSettings, values, "The server's settings")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
