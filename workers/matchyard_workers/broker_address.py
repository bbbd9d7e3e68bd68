"""Finds the broker from where this worker stands."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Final
from urllib.parse import unquote, urlsplit

import structlog

from matchyard.broker import EMBEDDED_SCHEME, check_broker
from matchyard.errors import InvalidInputError, MachineError
from matchyard.retries import FOR_EVER, keep_trying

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
    find = partial(_first_that_answers, broker_addresses(broker_url, server_url))
    try:
        return find()
    except MachineError as error:
        log.warning("waiting for the broker", cause=str(error))
        return keep_trying(find, FOR_EVER, RETRY_S)


def _first_that_answers(addresses: list[str]) -> str:
    for address in addresses[:-1]:
        with suppress(MachineError):
            check_broker(address)
            return address
    check_broker(addresses[-1])
    return addresses[-1]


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
