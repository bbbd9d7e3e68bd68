"""HTTP for the client: tokens, retries, and errors turned back into Matchyard's own."""

import hashlib
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Final, Self, TypeVar, cast
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from matchyard.client.discovery import find_server
from matchyard.errors import InvalidInputError, MachineError, MatchyardError
from matchyard.retries import LONGEST_PAUSE_S, keep_trying
from matchyard.wire.common import API_PREFIX, MAX_PAGE_SIZE, Page
from matchyard.wire.errors import error_for

TIMEOUT: Final = httpx.Timeout(300, connect=10)
LOOPBACK: Final = ("127.0.0.1", "localhost", "::1")
RATE_WINDOW_S: Final = 60.0  # A server that has had too many requests takes more after this long
UNAVAILABLE: Final = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)

Answer = TypeVar("Answer")


class UnreachableError(MachineError):
    """The server did not answer, or said that it cannot for now."""


class BusyError(MachineError):
    """The server has had too many requests."""


class Connection:
    """What each area's calls are built on."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience_s: float = 10.0,
        http: httpx.Client | None = None,
    ) -> None:
        """`patience_s` is how long a call keeps trying a server that is down or busy."""
        url, token = find_server(url, token)
        self.url = url.rstrip("/")
        self.patience_s = patience_s
        host = _host_of(self.url)
        if token and not (token.isascii() and token.isprintable()):
            raise InvalidInputError("The token holds characters that no token has. Copy it again.")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Loading certificates takes longer than most calls, and plain HTTP uses none.
        self._http = http or httpx.Client(
            timeout=TIMEOUT,
            verify=self.url.startswith("https"),
            trust_env=host not in LOOPBACK,  # No proxy for these
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def call(self, answer: type[Answer], method: str, path: str, **request: Any) -> Answer:
        """Send a request, and read its JSON as `answer`."""
        response, adapter = self.send(method, path, **request), _adapter(cast(Hashable, answer))
        try:
            return cast(Answer, adapter.validate_json(response.content))
        except ValidationError as error:
            raise MachineError(
                f"The answer from {response.url} is not as expected. Is it a Matchyard server?"
            ) from error

    def each(self, item: type[Answer], path: str, **params: Any) -> Iterator[Answer]:
        """Every item of a paged list."""
        params["limit"] = MAX_PAGE_SIZE
        while True:
            page = self.call(Page[item], "GET", path, params=params)  # type: ignore[valid-type]
            yield from page.items
            if page.next is None:
                return
            params["cursor"] = page.next

    def download(self, path: str, target: Path, sha256: str | None = None) -> Path:
        """Save an answer. `target` appears whole or not at all."""
        if target.exists() and not target.is_file():  # Renaming would replace even a device.
            raise InvalidInputError(f"{target} is not a plain file. Name a file to write.")
        place = target.resolve()
        place.parent.mkdir(parents=True, exist_ok=True)
        response, digest = self.send("GET", path, stream=True), hashlib.sha256()
        with NamedTemporaryFile(dir=place.parent, prefix=".", suffix=".part", delete=False) as partial:
            try:
                for chunk in response.iter_bytes():
                    partial.write(chunk)
                    digest.update(chunk)
                partial.flush()
                if sha256 not in (None, digest.hexdigest()):
                    raise MachineError(f"The download of {path} is damaged.")
                Path(partial.name).replace(place)
                return target
            except httpx.TransportError as error:
                raise UnreachableError(f"The download of {path} broke off: {error}") from error
            finally:
                response.close()
                Path(partial.name).unlink(missing_ok=True)

    def send(
        self,
        method: str,
        path: str,
        *,
        body: BaseModel | None = None,
        params: dict[str, Any] | None = None,
        repeatable: bool = False,
        stream: bool = False,
        **content: Any,
    ) -> httpx.Response:
        """Send a request for a path under the API's prefix. Parameters that are None are left out.

        A POST that may have arrived is sent again only if it is `repeatable`.
        """
        headers = self._headers
        if body is not None:
            content["content"] = body.model_dump_json()
            headers = headers | {"Content-Type": "application/json"}
        given = {name: value for name, value in (params or {}).items() if value is not None}
        repeatable = repeatable or method != "POST"

        def send_once() -> httpx.Response:
            request = self._http.build_request(
                method, self.url + API_PREFIX + path, params=given, headers=headers, **content
            )
            try:
                response = self._http.send(request, stream=stream)
            except httpx.TransportError as error:
                raise UnreachableError(f"No answer from the server at {self.url}: {error}") from error
            if not response.is_success:
                raise _failure(response)
            return response

        def patience_s(error: MachineError) -> float:
            if isinstance(error, BusyError):
                return self.patience_s and max(self.patience_s, RATE_WINDOW_S + LONGEST_PAUSE_S)
            never_arrived = isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
            return (
                self.patience_s
                if never_arrived or (repeatable and isinstance(error, UnreachableError))
                else 0
            )

        return keep_trying(send_once, patience_s)


def league_path(league: str, rest: str = "") -> str:
    return f"/leagues/{segment(league)}{rest}"


def segment(name: str) -> str:
    """A name as one part of a path."""
    return quote(name, safe="").replace(".", "%2E")


def _host_of(url: str) -> str:
    with suppress(httpx.InvalidURL):
        parts = httpx.URL(url)
        if parts.scheme in ("http", "https") and parts.host and "%" not in parts.host:
            return parts.host
    raise InvalidInputError(f"A server's URL looks like http://127.0.0.1:8000, not {url!r}.")


def _failure(response: httpx.Response) -> MatchyardError:
    response.read()
    try:
        message = str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        message = f"{response.url} answered {response.status_code} {response.reason_phrase}."
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        return BusyError(message)
    if response.status_code in UNAVAILABLE:
        return UnreachableError(message)
    return error_for(response.status_code)(message)


@cache
def _adapter(answer: Any) -> TypeAdapter[Any]:
    return TypeAdapter(answer)
