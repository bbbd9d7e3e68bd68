"""Prometheus metrics."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Final

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.leagues.models import League
from matchyard_server.settings import MB
from matchyard_server.worker_api.status import server_status

BUCKETS_S: Final = (0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics(Collector):
    def __init__(self, server: Server) -> None:
        self._server = server
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "matchyard_request_seconds",
            "Time until a request is answered",
            ("route", "status"),
            buckets=BUCKETS_S,
            registry=self.registry,
        )

    def collect(self) -> Iterator[Metric]:
        with self._server.reading() as db:
            status = server_status(self._server, db)
            leagues = db.execute(select(League.name, League.matches, League.paused)).all()
            counted = select(League.name, Entrant.status, func.count()).join(Entrant)
            entrants = db.execute(counted.group_by(League.name, Entrant.status)).all()
        alive = [worker for worker in status.workers if worker.alive]
        workers = {
            "idle": sum(worker.job_id is None for worker in alive),
            "busy": sum(worker.job_id is not None for worker in alive),
        }
        jobs = {"queued": status.queued_jobs, "running": status.running_jobs, "parked": status.parked_jobs}
        disk = {"uploads": status.uploads_mb, "replays": status.replays_mb, "free": status.free_disk_mb}
        suspects = sum(worker.suspect for worker in status.workers)
        yield _gauge("workers", "Live workers", ["state"], *workers.items())
        yield _gauge("suspect_workers", "Workers with unusually many time-outs", [], (suspects,))
        yield _gauge("jobs", "Jobs that are not done", ["state"], *jobs.items())
        yield _gauge("disk_bytes", "Disk space", ["use"], *((use, size * MB) for use, size in disk.items()))
        yield _gauge("matches", "Rated matches", ["league"], *((one.name, one.matches) for one in leagues))
        yield _gauge(
            "paused", "Leagues paused", ["league"], *((one.name, bool(one.paused)) for one in leagues)
        )
        yield _gauge("entrants", "Entrants", ["league", "status"], *entrants)


def _gauge(name: str, meaning: str, labels: list[str], *samples: Sequence[Any]) -> Metric:
    """Each sample is its labels' values, and then its number."""
    gauge = GaugeMetricFamily(f"matchyard_{name}", meaning, labels=labels)
    for *values, number in samples:
        gauge.add_metric(list(map(str, values)), float(number))
    return gauge


class TimeRequests:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app, self._requests = app, server.part(Metrics).requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timing(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", None) or "none"  # Paths would be without number.
                self._requests.labels(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, timing)
