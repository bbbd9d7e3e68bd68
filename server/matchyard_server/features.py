"""How a feature joins the server.

A package of `matchyard_server` is found by itself: its `models.py` is imported, and so is the
`FEATURE` of its `feature.py`.
"""

import importlib
import importlib.util
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import matchyard_server

if TYPE_CHECKING:
    from fastapi import APIRouter, FastAPI
    from sqlalchemy.orm import Session

    from matchyard_server.context import Server
    from matchyard_server.ratings.snapshot import Owed, Snapshot
    from matchyard_server.scheduling.orders import JobSource

# Runs in a thread of its own: at start, after each `Server.wake(step)`, and after the seconds it returns.
Loop: TypeAlias = Callable[["Server"], float | None]
# Runs inside the transaction that emitted the event.
Listener: TypeAlias = Callable[["Server", "Session", Any], None]


@dataclass(frozen=True)
class Feature:
    routers: Sequence["APIRouter"] = ()  # Served under the API's prefix
    install: Callable[["FastAPI"], None] | None = None  # For pages, static files and middleware
    sources: Sequence["JobSource"] = ()
    listeners: Mapping[type, Listener] = field(default_factory=dict)  # By the class of the event
    # Runs in whichever thread fitted the ratings, so it should do no more than wake a loop.
    on_snapshot: Callable[["Server", "Snapshot"], None] | None = None
    loops: Sequence[Loop] = ()
    loop_share: float = 1.0  # Of a core, for each loop. One that would use more is run less often.
    # Ladder games that are still owed, beyond those in the snapshot. Those under way are taken off.
    owed_games: Callable[["Server", "Snapshot"], Iterable["Owed"]] | None = None


def discover_features() -> list[Feature]:
    import_models()
    return [module.FEATURE for module in _import_from_each_package("feature")]


def import_models() -> None:
    """Make every table known to `Base.metadata`."""
    _import_from_each_package("models")


def _import_from_each_package(module: str) -> list[ModuleType]:
    packages = [found.name for found in pkgutil.iter_modules(matchyard_server.__path__) if found.ispkg]
    names = [f"{matchyard_server.__name__}.{package}.{module}" for package in packages]
    return [importlib.import_module(name) for name in names if importlib.util.find_spec(name)]
