"""Proposes the next values to try, from how the earlier ones did."""

import random
import warnings
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Final

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from matchyard_bots.search.spaces import Choice, Number, Parameter, Space, Value, Values

MUTATION_SIZE: Final = 0.2  # As a share of a parameter's range
MUTATIONS: Final = 3  # How many parameters a neighbour differs in, on average
MOST_REMEMBERED: Final = 300  # The estimator's cost grows with its trials, and the worst teach it least.


def suggestions(space: Space, ranked: Sequence[Values], count: int, chance: random.Random) -> list[Values]:
    """Ask Optuna's tree-structured Parzen estimator. `ranked` holds the trials so far, best first."""
    distributions = {name: _distribution(parameter) for name, parameter in space.items()}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.TPESampler(
            seed=chance.getrandbits(32), multivariate=True, constant_liar=True
        )
    study = optuna.create_study(sampler=sampler)
    # The estimator uses only the order of the values, and gives the last trials the most weight.
    study.add_trials(
        optuna.trial.create_trial(params=values, distributions=distributions, value=rank)
        for rank, values in reversed(list(enumerate(ranked[:MOST_REMEMBERED])))
    )
    asked = (study.ask(distributions).params for _ in range(count))
    return [{name: _tidy(space[name], value) for name, value in values.items()} for values in asked]


def neighbour(space: Space, values: Values, chance: random.Random) -> Values:
    """A few parameters changed. With dozens of them, this is what improves a bot that is already good."""
    names = chance.sample(list(space), min(len(space), chance.randint(1, 2 * MUTATIONS - 1)))
    return values | {name: _mutated(space[name], values[name], chance) for name in names}


def centre(space: Space, leaders: Sequence[Values]) -> Values:
    """What the leaders share. Their luck cancels out in it, so it is often better than any of them."""
    return {
        name: _typical(parameter, [values[name] for values in leaders]) for name, parameter in space.items()
    }


def _distribution(parameter: Parameter) -> BaseDistribution:
    if isinstance(parameter, Choice):
        return CategoricalDistribution(parameter.choices)
    if parameter.is_integer:
        return IntDistribution(int(parameter.low), int(parameter.high), parameter.log)
    return FloatDistribution(parameter.low, parameter.high, parameter.log)


def _tidy(parameter: Parameter, value: Value) -> Value:
    return parameter.rounded(float(value)) if isinstance(parameter, Number) else value


def _mutated(parameter: Parameter, value: Value, chance: random.Random) -> Value:
    if isinstance(parameter, Choice):
        return chance.choice([choice for choice in parameter.choices if choice != value])
    size = max(MUTATION_SIZE, 1 / (parameter.high - parameter.low) if parameter.is_integer else 0)
    return parameter.value_at(chance.gauss(parameter.position_of(float(value)), size))


def _typical(parameter: Parameter, values: Sequence[Value]) -> Value:
    if isinstance(parameter, Choice) or len(set(values)) == 1:
        return Counter(values).most_common(1)[0][0]
    return parameter.value_at(fmean(parameter.position_of(float(value)) for value in values))
