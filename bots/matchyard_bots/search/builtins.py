"""The built-in bots as a search sees them."""

from dataclasses import dataclass
from functools import cache

from matchyard.validation import validate
from matchyard_bots.registry import PREFIX, builtins_of, format_builtin, parse_builtin
from matchyard_bots.search.race import Race, Trial
from matchyard_bots.search.spaces import Space, Values, space_of, start_of


def varied_builtin(game: str, text: str, values: Values) -> str:
    """`builtin:NAME[:K=V,...]` with `values` in place of its own."""
    builtin, parameters = parse_builtin(game, text)
    changed = validate(builtin.parameters, parameters.model_dump() | values, f"Parameters of {text}")
    return format_builtin(builtin, changed)


@dataclass(frozen=True)
class Repertoire:
    """Every built-in of a game that has parameters. Those that differ only in defaults are one family."""

    game: str
    spaces: dict[str, Space]  # By family, which is named after its first member
    starts: dict[str, tuple[str, Values]]  # By built-in: its family and its defaults

    def race(self, seed: int, generations: int) -> Race:
        trials = [Trial(family=family, values=values) for family, values in self.starts.values()]
        return Race.starting_from(trials, seed, generations)

    def text_of(self, trial: Trial) -> str:
        for name, start in self.starts.items():
            if start == (trial.family, trial.values):
                return PREFIX + name
        return varied_builtin(self.game, PREFIX + trial.family, trial.values)


@cache
def repertoire_of(game: str) -> Repertoire:
    repertoire, families = Repertoire(game, {}, {}), dict[object, str]()
    for name, builtin in builtins_of(game).items():
        defaults = builtin.parameters()
        if space := space_of(defaults):
            ranges = tuple((key, one.model_dump_json(exclude={"start"})) for key, one in space.items())
            family = families.setdefault(
                (builtin.create, ranges, defaults.model_dump_json(exclude=set(space))), name
            )
            repertoire.spaces.setdefault(family, space)
            if (start := (family, start_of(space))) not in repertoire.starts.values():
                repertoire.starts[name] = start
    return repertoire
