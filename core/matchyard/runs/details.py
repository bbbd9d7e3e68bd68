"""Puts what a trainer knows of its run into the form that a league stores."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from matchyard.formats.bundles import bundle
from matchyard.validation import validate
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.runs import MAX_TEXT_LENGTH, Hyperparameter, RunDraft

ADDRESS: Final = re.compile(r" at 0x[0-9a-f]+")


def run_draft(
    name: str,
    hyperparameters: Mapping[str, object],
    parent: str | None,
    trained_against: Sequence[str | Path],
) -> RunDraft:
    opponents = list(map(_opponent, trained_against))
    told = {"hyperparameters": _flattened(hyperparameters), "parent": parent, "trained_against": opponents}
    return validate(RunDraft, {"name": name, **told}, "The run")


def checkpoint_draft(run: str, **fields: object) -> EntrantDraft:
    return validate(EntrantDraft, {"run": run, "step": 0} | fields, "The checkpoint")


def _opponent(bot: str | Path) -> str:
    """A file goes by its hash, so that it is known under whatever name it is entered. A folder needs a /."""
    if isinstance(bot, Path) or Path(bot).is_file() or ("/" in bot and Path(bot).is_dir()):
        return f"sha256:{bundle(Path(bot)).artifact.sha256}"
    return bot


def _flattened(values: Mapping[str, object], prefix: str = "") -> dict[str, Hyperparameter]:
    flat: dict[str, Hyperparameter] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{name}.")
            continue
        with suppress(AttributeError):
            value = value.tolist()  # type: ignore[attr-defined]  # NumPy's and torch's numbers
        if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            flat[f"{prefix}{name}"] = value
        else:
            text = json.dumps(value, default=_text) if isinstance(value, list | tuple) else _text(value)
            flat[f"{prefix}{name}"] = text[:MAX_TEXT_LENGTH]
    return flat


def _text(value: object) -> str:
    """A function or class by its name, since its address would differ from run to run."""
    return ADDRESS.sub("", str(getattr(value, "__name__", value)))
