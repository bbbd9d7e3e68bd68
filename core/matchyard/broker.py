"""Celery's configuration, from one URL: `filesystem:///FOLDER` on one machine, or `redis://...`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Final
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from celery import Celery
from kombu.exceptions import OperationalError

from matchyard.errors import InvalidInputError, MachineError
from matchyard.folder_transport import FolderTransport

EMBEDDED_SCHEME: Final = "filesystem"
REDIS_SCHEMES: Final = ("redis", "rediss")
CONNECT_TIMEOUT_S: Final = 2.0
# Unless the URL says so, kombu accepts any certificate.
CHECKED_CERTIFICATE: Final = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}


def celery_app(url: str) -> Celery:
    """An app that can send tasks to, or take them from, the broker at `url`. It connects on first use."""
    app = Celery("matchyard", set_as_current=False, fixups=[])
    app.conf.update(
        **_connection_settings(url),
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,  # The database knows what is owed, so a sender tries again later.
        # Together these keep a busy worker from holding a task that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_timeout=CONNECT_TIMEOUT_S,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Otherwise Celery raises the prefetch count only bit by bit after it has reconnected.
        worker_enable_prefetch_count_reduction=False,
    )
    return app


def embedded_broker_url(data: Path) -> str:
    return f"{EMBEDDED_SCHEME}://{quote(str(data.absolute() / 'queue'))}"


def send_task(app: Celery, name: str, queue: str) -> None:
    """Queue a task that takes no arguments, or raise `MachineError`."""
    try:
        app.send_task(name, queue=queue)
    except (OperationalError, OSError) as error:
        raise MachineError(f"The broker did not take a task: {error}") from error


def consume(app: Celery, queue: str, name: str, action: Callable[[], object]) -> None:
    """Be a `solo` worker for ever, which calls `action` for each task of that name."""

    def task() -> None:
        action()

    app.task(task, name=name)
    # Unlike `app.Worker`, a bare controller leaves signals and logging to us.
    app.WorkController(
        pool_cls="solo",
        concurrency=1,
        queues=[queue],
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def check_broker(url: str) -> None:
    """Raise `MachineError` unless the broker answers."""
    with celery_app(url).connection_for_write() as connection:
        try:
            connection.ensure_connection(max_retries=0)
        except (OperationalError, OSError) as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            advice = " To trust your own authority, end its URL with ?ssl_ca_certs=FILE." if untrusted else ""
            raise MachineError(f"The broker does not answer: {error}{advice}") from error


def _connection_settings(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    if parts.scheme == EMBEDDED_SCHEME:
        address = f"{EMBEDDED_SCHEME}://localhost"
        settings = {
            "broker_transport": FolderTransport,
            "broker_transport_options": {"folder": unquote(parts.path)},
        }
    elif parts.scheme in REDIS_SCHEMES:
        checked = urlencode(dict(parse_qsl(parts.query)) | CHECKED_CERTIFICATE)
        address = parts._replace(query=checked).geturl() if parts.scheme == "rediss" else url
        options = {
            "socket_connect_timeout": CONNECT_TIMEOUT_S,
            "socket_keepalive": True,
            "max_retries": 0,
            # An acknowledgement that finds Redis down would hold the worker's one slot for good.
            "ack_emulation": False,
        }
        settings = {"broker_transport_options": options}
    else:
        raise InvalidInputError(f"A broker's URL starts with redis:// or rediss://, not {parts.scheme!r}.")
    # Unlike `broker_url`, these two do not give way to another project's CELERY_BROKER_URL.
    return {"broker_read_url": address, "broker_write_url": address, **settings}
