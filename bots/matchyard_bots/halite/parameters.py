"""The parameters of Halite's built-in bots. Prices and costs are in halite."""

import numpy as np
from pydantic import Field

from matchyard.games.interface import Records
from matchyard.validation import Settings


class PheromoneParameters(Settings):
    pheromones: bool = Field(True, description="Follow the scent of halite, and build where it is strong")
    absorption: bool = Field(True, description="Own ships absorb scent, and emit it while returning")
    hunting: bool = Field(True, description="Rival ships emit scent by their cargo")
    prospecting: bool = Field(True, description="Claim a cell within `sight`, not just a neighbour")
    inspiration: bool = Field(True, description="Count what inspiration adds to a cell")
    assignment: bool = Field(True, description="Solve for all moves at once, not ship by ship")
    dijkstra: bool = Field(True, description="Deliver by the cheapest path, not just a shortest one")
    avoidance: bool = Field(True, description="Price the risk of cells that a rival can reach")
    ramming: bool = Field(True, description="Attack a heavier rival when friends can take the spill")
    dropoffs: bool = Field(True, description="Build dropoffs")
    go_home: bool = Field(True, description="Bring all cargo home before the last turn")

    scent_range: float = Field(1.8, ge=1, le=10, description="How many cells a scent carries")
    scent_weight: float = Field(1.0, ge=0, le=4, description="What scent adds to a cell's halite")
    gradient: float = Field(0.22, ge=0, le=3, description="What a step up the scent is worth")
    absorbed: float = Field(0.15, ge=0, le=6, description="Scent absorbed per unit of free cargo space")
    trail: float = Field(150, ge=0, le=2000, description="Scent emitted by a returning ship")
    prey: float = Field(0.35, ge=0, le=3, description="Scent emitted per unit of a rival's cargo")

    sight: int = Field(12, ge=1, le=14, description="How far a ship looks for a cell")
    mining_turns: float = Field(2.6, ge=0.5, le=12, description="Turns that it expects to spend on a cell")
    homing: float = Field(0.79, ge=0, le=1.5, description="Turns charged for each step from home")
    patience: float = Field(4.4, ge=0.5, le=8, description="How much it favours the cell that it is on")
    thrift: float = Field(0.1, ge=-1, le=2, description="How much it minds the fuel for the next cell")
    inspired_here: float = Field(2.4, ge=0, le=3, description="The bonus counted on its own cell")
    inspired_there: float = Field(2.6, ge=0, le=3, description="The bonus counted on other cells")

    full_cargo: int = Field(810, ge=300, le=1000, description="Cargo at which a ship delivers")
    near_cargo: int = Field(330, ge=100, le=1000, description="The same beside a structure")
    cargo_per_step: int = Field(51, ge=0, le=300, description="How fast that rises away from home")
    step_cost: int = Field(37, ge=1, le=150, description="The price of a turn on the way home")
    top_up: float = Field(1.5, ge=0, le=2, description="How much mining on the way home counts")
    home_margin: float = Field(3.2, ge=0, le=20, description="Spare turns for the last trip")

    wary_cargo: int = Field(530, ge=0, le=1000, description="Cargo above which a ship shuns rivals")
    wariness: float = Field(28, ge=0, le=150, description="What such a ship pays to shun a cell")
    aversion: float = Field(10, ge=0, le=1500, description="Added to the loss from any collision")
    restraint: float = Field(40, ge=0, le=1000, description="The least loss from a rival's own cell")
    risk_2p: float = Field(0.26, ge=0, le=1, description="The chance that a rival steps onto a cell")
    risk_4p: float = Field(0.14, ge=0, le=1, description="The same with four players")
    rammed_2p: float = Field(0.75, ge=0, le=1, description="The chance that a rival rams a resting ship")
    rammed_4p: float = Field(0.22, ge=0, le=1, description="The same with four players")
    ram_2p: float = Field(0.27, ge=0, le=3, description="An attack's worth per unit of cargo difference")
    ram_4p: float = Field(0.45, ge=0, le=3, description="The same with four players")

    spawn_halite_2p: int = Field(490, ge=0, le=5000, description="Halite per living ship needed to spawn")
    spawn_halite_4p: int = Field(360, ge=0, le=5000, description="The same with four players")
    spawn_sides: float = Field(3.4, ge=0, le=8, description="Turns left needed to spawn, in map sides")
    payback: float = Field(11, ge=0, le=60, description="Turns left times mean halite needed, in thousands")

    long_trip: float = Field(4.9, ge=0, le=20, description="The mean return trip that calls for a dropoff")
    spacing: int = Field(10, ge=5, le=24, description="The least distance between own structures")
    friends: int = Field(3, ge=0, le=10, description="Own ships needed within 12 cells of a site")
    site_halite: int = Field(250, ge=0, le=500, description="The mean halite needed within 5 cells")
    site_pull: float = Field(16, ge=0, le=30, description="Scent that a site loses for each step away")
    ships_per_structure: float = Field(16, ge=0, le=40, description="Ships needed for each structure")
    dropoff_turns: int = Field(140, ge=0, le=300, description="Turns left needed to build")


class HarvesterParameters(Settings):
    sight: int = Field(6, ge=1, le=14, description="How far a ship looks for a cell")
    poor_cell: int = Field(40, ge=1, le=300, description="Halite below which a ship moves on")
    full_cargo: int = Field(900, ge=100, le=1000, description="Cargo at which a ship delivers")
    spawn_until: float = Field(0.5, ge=0, le=1, description="The share of the match in which it spawns")


class PirateParameters(HarvesterParameters):
    raiders: float = Field(0.4, ge=0, le=1, description="The share of its ships that hunt")
    prize: int = Field(300, ge=0, le=1000, description="How much more cargo than the raider a prey needs")
    blockade: bool = Field(True, description="Late in the match, park a raider on a rival's shipyard")


def kernel_parameters(parameters: Settings, seats: int) -> Records:
    """One record of floats. Of `name_2p` and `name_4p`, the one that applies becomes `name`."""
    values = {name.removesuffix(f"_{seats}p"): value for name, value in parameters.model_dump().items()}
    names = sorted(name for name in values if not name.endswith(("_2p", "_4p")))
    return np.array([tuple(values[name] for name in names)], [(name, np.float64) for name in names])
