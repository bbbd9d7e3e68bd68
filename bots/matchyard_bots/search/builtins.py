"""Names the built-in bots that a search tries."""

from matchyard.validation import validate
from matchyard_bots.registry import format_builtin, parse_builtin
from matchyard_bots.search.spaces import Values


def varied_builtin(game: str, text: str, values: Values) -> str:
    """`builtin:NAME[:K=V,...]` with `values` in place of its own."""
    builtin, parameters = parse_builtin(game, text)
    changed = validate(builtin.parameters, parameters.model_dump() | values, f"Parameters of {text}")
    return format_builtin(builtin, changed)
