"""A real server in this process, on each kind of database. Its workers are simulated."""

import threading
import uuid
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psycopg
import pytest
import uvicorn

from matchyard.client import Client
from matchyard.client.entrants import Upload
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.leagues import LeagueDraft
from matchyard_server.app import create_app
from matchyard_server.db import SQLITE_FILE, migrate, open_engine
from matchyard_server.settings import ServerSettings

from tests.postgres import postgresql  # noqa: F401
from tests.server.simulated import SimulatedWorker
from tests.support import wait_until

sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


class _Statements(dict):
    """Compiled SQL, for all of this process's servers. SQLAlchemy keys it by each engine's own dialect."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


STATEMENTS = _Statements()


class Site:
    """`server` is the running Server, `admin` a Client, and `http` plain HTTP under /api/v1 as the admin."""

    def __init__(self, settings):
        self.settings = settings

    def __enter__(self):
        file = self.settings.data / SQLITE_FILE
        if self.settings.database_url is None and not file.exists():
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.write_bytes(_migrated_sqlite())
        self.app = create_app(self.settings)
        self.server = self.app.state.server
        for engine in (self.server.engine, self.server.reader):
            engine.update_execution_options(compiled_cache=STATEMENTS)
        config = uvicorn.Config(self.app, port=0, log_config=None, timeout_graceful_shutdown=1, ws="none")
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run)
        self._thread.start()
        wait_until(lambda: self._uvicorn.started, interval=0.005)
        self.url = f"http://127.0.0.1:{self._uvicorn.servers[0].sockets[0].getsockname()[1]}"
        self.token = (self.settings.data / "admin.token").read_text().strip()
        self._open = ExitStack()
        self.admin, self.http = self.client(self.token), self.http_as(self.token)
        return self

    def __exit__(self, *_):
        self._open.close()
        self._uvicorn.should_exit = True
        self._thread.join()

    def restart(self):
        """The port changes, so make clients and workers again."""
        self.__exit__()
        self.__enter__()

    @property
    def env(self):
        """Points a command at this server, as its admin."""
        return {"MATCHYARD_URL": self.url, "MATCHYARD_TOKEN": self.token}

    def client(self, token=None):
        return self._open.enter_context(Client(self.url, token, patience_s=0))

    def http_as(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        options = {"headers": headers, "timeout": 120, "verify": False, "trust_env": False}
        return self._open.enter_context(httpx.Client(base_url=f"{self.url}/api/v1", **options))

    def cookies(self, token):
        """Those of a browser that has signed in with this token."""
        form = {"data": {"token": token}, "headers": {"Origin": self.url}}
        return dict(self.http_as().post(f"{self.url}/sign-in", **form).cookies)

    def user(self, name):
        """A client for an ordinary user."""
        return self.client(self.admin.create_token(name).secret)

    def worker(self, elo=None, **options):
        return SimulatedWorker(self.client((self.settings.data / "worker.token").read_text()), elo, **options)

    def league(self, name="spring", client=None, **draft):
        """By default a Flappy league with two seats and no sparring partners. Returns its name."""
        draft = {"game": "flappy", "seats": 2, "sparring": False, "settings": {"exploit_cpu_s": 0}} | draft
        return (client or self.admin).create_league(LeagueDraft(name=name, **draft)).name

    def enter(self, league, name, client=None, content=None, **draft):
        """Upload a stand-in that a simulated worker knows by this name. `run@step` makes a checkpoint."""
        upload = Upload(f"{name}.onnx", content or name.encode())
        return (client or self.admin).submit(league, upload, EntrantDraft(name=name, **draft))


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """A database of each kind, with no rows. `@sqlite_only` is for a test that reaches no SQL of its own."""
    if request.param == "sqlite":
        return None
    cluster = request.getfixturevalue("postgresql")
    return create_database(cluster, _migrated_postgresql(cluster))


@pytest.fixture
def bare_database_url(request, database_url):
    """Of the same kind, with no tables either."""
    return database_url and create_database(request.getfixturevalue("postgresql"))


def create_database(cluster, template="template0"):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(cluster.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"{cluster.url.rpartition('/')[0]}/{name}"


# The migrations take longer than most tests, so they run once and each test gets a copy.
@cache
def _migrated_sqlite():
    with TemporaryDirectory() as folder:
        _migrate(ServerSettings(data=folder))
        return Path(folder, SQLITE_FILE).read_bytes()


@cache
def _migrated_postgresql(cluster):
    url = create_database(cluster)
    _migrate(ServerSettings(database_url=url))
    return url.rpartition("/")[2]


def _migrate(settings):
    engine = open_engine(settings)
    migrate(engine)
    engine.dispose()


@pytest.fixture
def start_site(tmp_path, database_url):
    """Call it once, with any settings."""
    usual = {"data": tmp_path / "data", "database_url": database_url}
    with ExitStack() as running:
        yield lambda **settings: running.enter_context(Site(ServerSettings(**usual | settings)))


@pytest.fixture
def site(start_site):
    return start_site()
