"""A Redis server of the tests' own, on a free port."""

import subprocess
from contextlib import suppress

import redis

from tests.support import free_port, need_program, wait_until


class Redis:
    """Use it in a `with`."""

    def __init__(self, hosts=("127.0.0.1",), more=()):
        self.port, self.process = free_port(), None
        self.url = f"redis://:sesame@127.0.0.1:{self.port}"
        flags = ["--port", str(self.port), "--bind", *hosts, "--save", "", "--requirepass", "sesame"]
        self._command = [need_program("redis-server"), *flags, *map(str, more)]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def start(self):
        """Also after a kill."""
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._is_ready)

    def _is_ready(self):
        assert self.process.poll() is None, "redis-server ended"
        with suppress(redis.ConnectionError), redis.from_url(self.url) as client:
            return client.ping()
