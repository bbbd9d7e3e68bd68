"""How often gates are wrong, by simulation, and whether a long line of equal bots makes ratings creep."""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np

from matchyard.logs import configure_logs
from matchyard.stats import sprt
from matchyard_server.settings import ServerSettings

from benchmarks.report import report
from benchmarks.simulated_gates import Table, mean_games, pass_rate
from tests.server.conftest import Site
from tests.server.gates.conftest import Gatehouse

TARGETS = {-30: {"at_most": 1}, -20: {"at_most": 6}, -10: {}, 0: {"at_least": 98}, 30: {}}
LINE_ELO = 100  # Every bot of the line is this far above the anchors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--line", type=int, default=100, help="equal bots to gate one after another")
    arguments = parser.parse_args()
    for seats in (2, 3, 4):
        measure_error_rates(Table(seats, np.random.default_rng(seats)), arguments.trials)
    if arguments.line:
        measure_creep(arguments.line)


def measure_error_rates(table: Table, count: int) -> None:
    print(f"The default gate with {table.seats} seats, {count:,} trials each")
    for elo, target in TARGETS.items():
        trials = [table.default_gate(elo) for _ in range(count)]
        label = f"Passes at {elo:+} Elo ({mean_games(trials):,.0f} games on average)"
        report(label, 100 * pass_rate(trials), "%", **target)
    games = mean_games([table.duel(sprt.NO_WORSE, 0) for _ in range(count)])
    share = 100 * games / table.fixed_size_games(sprt.NO_WORSE)
    report(f"The champion test's {games:,.0f} games at 0 Elo, of a fixed-size test's", share, "%", at_most=50)
    stopped = 1 - pass_rate([table.pool_check(-100, 0) for _ in range(count)])
    report("Stops a bot that loses 100 Elo to one of the pool", 100 * stopped, "%")


def measure_creep(length: int) -> None:
    print(f"{length} equal bots gated with --promote, on a real server with a simulated worker")
    configure_logs(as_json=False, level=logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, Site(ServerSettings(data=Path(folder))) as site:
        house = Gatehouse(site, sparring=True, placed_elo=20)
        house.worker.place(house.league)
        gates = []
        for number in range(length):
            gates.append(house.gate(f"bot{number}", LINE_ELO, promote=True))
            house.worker.place(house.league)
        board, champion = house.listed(), site.admin.champions(house.league)[-1].name
    errors = [board[gate.name].elo - LINE_ELO for gate in gates if gate.state == "passed"]
    tenth = max(len(errors) // 10, 1)
    report(f"Passed, and {sum(gate.promoted for gate in gates)} became champion", len(errors))
    report("The last champion's rating above its true one", board[champion].elo - LINE_ELO, "Elo", at_most=30)
    report(
        "The last tenth's mean rating above the first's",
        np.mean(errors[-tenth:]) - np.mean(errors[:tenth]),
        "Elo",
        at_most=20,
    )


if __name__ == "__main__":
    main()
