"""Finds the broker from where this worker stands."""

import time
from pathlib import Path
from typing import Final
from urllib.parse import unquote, urlsplit

import structlog

from matchyard.broker import EMBEDDED_SCHEME, check_broker
from matchyard.errors import InvalidInputError, MachineError

LOOPBACK_HOSTS: Final = ("localhost", "127.0.0.1", "::1")
RETRY_S: Final = 1.0

log = structlog.get_logger()


def reachable_broker(broker_url: str, server_url: str) -> str:
    """Wait until the broker answers at one of its possible addresses, and return that one."""
    parts = urlsplit(broker_url)
    if parts.scheme == EMBEDDED_SCHEME and not Path(unquote(parts.path)).parent.is_dir():
        raise InvalidInputError(
            "The server uses its embedded broker, which only its own machine reaches. "
            "Start it with --broker redis://... to let other machines join."
        )
    warned = False
    while True:
        for address in broker_addresses(broker_url, server_url):
            try:
                check_broker(address)
            except MachineError as error:
                cause = str(error)
            else:
                return address
        if not warned:
            log.warning("waiting for the broker", cause=cause)
            warned = True
        time.sleep(RETRY_S)


def broker_addresses(broker_url: str, server_url: str) -> list[str]:
    """The server knows Redis by a name that may mean nothing here: loopback, or a compose service.

    Such a Redis is on the server's machine, so it is looked for at the server's address.
    """
    broker, server_host = urlsplit(broker_url), urlsplit(server_url).hostname or ""
    if broker.scheme == EMBEDDED_SCHEME:
        return [broker_url]
    credentials, at, _ = broker.netloc.rpartition("@")
    host = f"[{server_host}]" if ":" in server_host else server_host
    port = f":{broker.port}" if broker.port else ""
    beside_server = broker._replace(netloc=f"{credentials}{at}{host}{port}").geturl()
    if broker.hostname in LOOPBACK_HOSTS:
        return [broker_url] if server_host in LOOPBACK_HOSTS else [beside_server]
    return [broker_url] if "." in (broker.hostname or "") else [broker_url, beside_server]
