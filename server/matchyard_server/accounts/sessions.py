"""What a signed-in browser holds in place of its token.

Browsers send a cookie to every port of a host, so it must not open the API. It is the token's hash with
the server's signature, which a backup does not hold, and it ends when the token is revoked.
"""

import hmac
import secrets
from typing import Final

from matchyard_server.accounts.service import digest_of, write_secret
from matchyard_server.context import Server

SESSION_COOKIE: Final = "matchyard_session"
KEY_FILE: Final = "session.key"


class Sessions:
    def __init__(self, server: Server) -> None:
        path = server.settings.data / KEY_FILE
        if not (path.exists() and path.stat().st_size):
            write_secret(path, secrets.token_hex())
        self._key = path.read_bytes()

    def cookie_for(self, secret: str) -> str:
        return self._signed(digest_of(secret))

    def digest_in(self, cookie: str) -> str | None:
        """The hash of the token that signed in, unless the cookie is not one of this server's."""
        digest = cookie.partition(".")[0]
        return digest if hmac.compare_digest(cookie.encode(), self._signed(digest).encode()) else None

    def _signed(self, digest: str) -> str:
        return f"{digest}.{hmac.digest(self._key, digest.encode(), 'sha256').hex()}"
