"""A gate's settings: the `[gate]` table of `matchyard.toml`, under the command's flags."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field, JsonValue

from matchyard.errors import InvalidInputError
from matchyard.formats.manifest import MANIFEST_NAME, Manifest, read_manifest, read_toml
from matchyard.validation import validate
from matchyard.wire.gates import GateBudget, GateRules


class GateSettings(GateRules, GateBudget):
    league: str | None = None
    game: str | None = None  # For a temporary server, as are the next three
    options: dict[str, JsonValue] = Field(default_factory=dict)
    seats: int | None = None
    python: Path | None = None

    @property
    def option_texts(self) -> dict[str, str]:
        """As a referee's parameters hold them."""
        return {name: one if isinstance(one, str) else json.dumps(one) for name, one in self.options.items()}

    @property
    def rules(self) -> GateRules:
        return GateRules.model_validate(self.model_dump(include=set(GateRules.model_fields)))


def read_gate_settings(bot: Path, config: Path | None, flags: Mapping[str, object]) -> GateSettings:
    """Without `config`, the first manifest with gate rules counts: the bot's, then the current folder's."""
    own_folder = bot if bot.is_dir() else bot.parent
    if config and not config.is_file():
        raise InvalidInputError(f"There is no file at {config}.")
    written: dict[str, object] = {}
    subject = "The gate's rules"
    for path in [config] if config else [own_folder / MANIFEST_NAME, Path(MANIFEST_NAME)]:
        manifest = validate(Manifest, read_toml(path), str(path)) if config else read_manifest(path.parent)
        if table := manifest.gate:
            written = {name.lower().replace("-", "_"): value for name, value in table.items()}
            subject = f"The gate's rules, with those of {path}"
            break
    given = {name: value for name, value in flags.items() if value is not None}
    if "game" in given and "league" not in given:
        written.pop("league", None)
    return validate(GateSettings, written | given, subject)
