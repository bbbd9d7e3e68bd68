"""Connect Four from each library through the server: speed beside the loop that users write, and verdicts."""

import argparse
import copy
import io
import itertools
import random
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from matchyard.client import Client
from matchyard.client.entrants import Upload
from matchyard.games.registry import find_game
from matchyard.wire.entrants import EntrantChange, EntrantDraft
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueSettings
from matchyard_training.envs.batched import BatchedEnv

from benchmarks.placing import cpu_s, settle
from benchmarks.report import report, timed
from tests.yard import Yard

# Each with its targets: the multiple of the user's loop, and the seconds to place a checkpoint
GAMES = {
    "openspiel": ("openspiel:connect_four", 10, 2),
    "pettingzoo": ("pettingzoo:pettingzoo.classic.connect_four_v3", 5, 2),
    "sb3": ("pettingzoo:pettingzoo.classic.connect_four_v3", 5, 3),  # Uploaded as MaskablePPO's zips
}
LEAGUE, RUN = "four", "reinforce"
COLUMNS, WIDTH, OPENING_MOVES = 7, 64, 4
NEWCOMERS = 5
FIELD_ELO = 40  # How closely the others are placed
PLAYED_AT_ONCE, TURNS_PER_UPDATE, UPDATES_PER_CHECKPOINT = 256, 32, 14

# From the seats and an opening to the first seat's return
Loop = Callable[[list[nn.Sequential], list[int]], float]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", default=list(GAMES))
    parser.add_argument("--entrants", type=int, default=50)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--matches", type=int, default=60_000, help="for the rate on OpenSpiel; a fifth elsewhere"
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for library in arguments.libraries:
        game, target, placing_s = GAMES[library]
        print(
            f"{game}: {arguments.entrants} greedy 64x64 checkpoints of one run, {arguments.workers} workers"
        )
        networks = train(game, arguments.entrants + NEWCOMERS + 1)
        loop = open_spiel_loop() if library == "openspiel" else petting_zoo_loop()
        files = list(map(as_sb3_zip if library == "sb3" else as_onnx, networks))
        with tempfile.TemporaryDirectory() as folder, Yard(Path(folder), workers=arguments.workers) as yard:
            fill(yard.client, game, files[: arguments.entrants])
            time_placing(yard, files, arguments.entrants, placing_s)
            matches = arguments.matches // (1 if library == "openspiel" else 5)
            time_ladder(yard, files, networks, loop, matches, target)
            check_verdicts(yard.client, networks, loop)


@cache
def train(game: str, count: int) -> list[nn.Sequential]:
    """REINFORCE in self-play, as a user might write it. Each move is paid the next result of its seat."""
    torch.manual_seed(0)
    setup = find_game(game).setup()
    size = int(np.prod(setup.game.contract.inputs["observation"]))
    layers = nn.Linear(size, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, COLUMNS)
    network, checkpoints = nn.Sequential(*layers), []
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    with BatchedEnv(setup, PLAYED_AT_ONCE) as env:
        step = env.reset(0)
        for update in range(count * UPDATES_PER_CHECKPOINT):
            turns, loss, result = [], 0.0, torch.zeros(len(env.lanes))
            for _ in range(TURNS_PER_UPDATE):
                logits = network(torch.from_numpy(step.inputs["observation"]).flatten(1))
                policy = torch.distributions.Categorical(
                    logits=logits - 1e4 * torch.from_numpy(~step.masks["action"])
                )
                actions, acting = policy.sample(), torch.from_numpy(step.acting)
                step = env.step({"action": actions.numpy()})
                turns.append((acting * policy.log_prob(actions), acting * policy.entropy(), step))
            for log_chance, entropy, after in reversed(turns):
                result = torch.where(
                    torch.from_numpy(after.ended), torch.from_numpy(after.results), 0.95 * result
                )
                loss -= (log_chance * result + 0.05 * entropy).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if update % UPDATES_PER_CHECKPOINT == 0:
                checkpoints.append(copy.deepcopy(network).requires_grad_(False))
    return checkpoints


def as_onnx(network: nn.Sequential) -> Upload:
    """As torch exports by default: with a batch of 1."""
    weights = [numpy_helper.from_array(one.numpy(), name) for name, one in network.state_dict().items()]
    nodes = [
        helper.make_node("Gemm", [f"x{n}", f"{n}.weight", f"{n}.bias"], [f"x{n + 1}"], transB=1)
        if isinstance(layer, nn.Linear)
        else helper.make_node("Relu", [f"x{n}"], [f"x{n + 1}"])
        for n, layer in enumerate(network)
    ]
    ends = (("x0", network[0].in_features), (f"x{len(nodes)}", COLUMNS))
    first, last = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size]) for name, size in ends)
    graph = helper.make_graph(nodes, "policy", [first], [last], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return Upload("net.onnx", model.SerializeToString())


def as_sb3_zip(network: nn.Sequential) -> Upload:
    from sb3_contrib import MaskablePPO

    from tests.arena.test_sb3 import SelfPlay

    model = MaskablePPO("MlpPolicy", SelfPlay("board"), policy_kwargs={"activation_fn": nn.ReLU})
    model.policy.mlp_extractor.policy_net.load_state_dict(network[:-1].state_dict())
    model.policy.action_net.load_state_dict(network[-1].state_dict())
    model.save(saved := io.BytesIO())
    return Upload("model.zip", saved.getvalue())


def submit(client: Client, files: list[Upload], step: int) -> int:
    return client.submit(LEAGUE, files[step], EntrantDraft(run=RUN, step=step)).id


def fill(client: Client, game: str, files: list[Upload]) -> None:
    settings = LeagueSettings(placed_elo=FIELD_ELO, exploit_cpu_s=0)
    client.create_league(LeagueDraft(name=LEAGUE, game=game, settings=settings))
    for step in range(len(files)):
        client.wait_until_placed(LEAGUE, submit(client, files, step))
    settle(client)
    client.change_league(LEAGUE, LeagueChange(settings={"placed_elo": LeagueSettings().placed_elo}))


def time_placing(yard: Yard, files: list[Upload], first: int, target_s: int) -> None:
    seconds, all_cpu_s = [], 0.0
    for step in range(first, first + NEWCOMERS):
        before, started = cpu_s(yard.family()), time.perf_counter()
        yard.client.wait_until_placed(LEAGUE, submit(yard.client, files, step))
        seconds.append(time.perf_counter() - started)
        all_cpu_s += cpu_s(yard.family()) - before
        settle(yard.client)
    report("Upload to placed, median", statistics.median(seconds), "s", at_most=target_s)
    report("Upload to placed, slowest", max(seconds), "s", at_most=target_s)
    report("  CPU of all processes, mean", all_cpu_s / NEWCOMERS, "s")


def time_ladder(
    yard: Yard, files: list[Upload], networks: list[nn.Sequential], loop: Loop, matches: int, target: int
) -> None:
    """The ladder places one more checkpoint very closely, with the search partners retired."""
    client, chance = yard.client, random.Random(0)
    for entrant in client.entrants(LEAGUE):
        if entrant.builtin:
            client.change_entrant(entrant.id, EntrantChange(retired=True))
    client.change_league(LEAGUE, LeagueChange(settings={"placed_elo": 0.1, "placing_games": matches}))
    matches_before, cpu_before = client.league(LEAGUE).matches, cpu_s(yard.family())
    with timed() as served:
        client.wait_until_placed(LEAGUE, submit(client, files, len(files) - 1))
    played, served.cpu_s = client.league(LEAGUE).matches - matches_before, cpu_s(yard.family()) - cpu_before
    client.change_league(LEAGUE, LeagueChange(paused=True))
    settle(client)
    with timed() as own:
        for _ in range(count := matches // 30):
            seats = [networks[-1], chance.choice(networks)][:: chance.choice((1, -1))]
            loop(seats, chance.choices(range(COLUMNS), k=OPENING_MOVES))
    report("One match at a time, with the same networks and openings", count / own.cpu_s, "matches/CPU s")
    report("Through the server, counting every process", played / served.cpu_s, "matches/CPU s")
    report("  as a multiple, by CPU time", played / served.cpu_s / (count / own.cpu_s), "times")
    report(
        "  as a multiple, by the clock",
        played / served.wall_s / (count / own.wall_s),
        "times",
        at_least=target,
    )


def check_verdicts(client: Client, networks: list[nn.Sequential], loop: Loop) -> None:
    """The reference is the library alone, over each two-move opening in both seatings."""
    elo = {row.step: row.elo for row in client.leaderboard(LEAGUE) if row.run}
    steps = sorted(elo)[:: max(len(elo) // 10, 1)]
    rated, exact = np.full((2, len(steps), len(steps)), 0.5)
    openings = [list(moves) for moves in itertools.product(range(COLUMNS), repeat=2)]
    for (row, one), (column, other) in itertools.combinations(enumerate(steps), 2):
        seats = [networks[one], networks[other]]
        exact[row, column] += (
            np.mean([loop(seats, moves) - loop(seats[::-1], moves) for moves in openings]) / 4
        )
        rated[row, column] = 1 / (1 + 10 ** ((elo[other] - elo[one]) / 400))
        exact[column, row], rated[column, row] = 1 - exact[row, column], 1 - rated[row, column]
    print(f"  Mean scores by rating:          {np.round(100 * rated.mean(axis=1))}")
    print(f"  Over all two-move openings:     {np.round(100 * exact.mean(axis=1))}")
    report("Their correlation", np.corrcoef(rated.mean(axis=1), exact.mean(axis=1))[0, 1], at_least=0.95)
    report("  the largest difference", 100 * abs((rated - exact).mean(axis=1)).max(), "points")
    findings = client.wait_until_settled(LEAGUE, RUN).findings
    report("The guard's findings", len(findings))
    for finding in findings:
        print(f"    {finding.message}")


def open_spiel_loop() -> Loop:
    import pyspiel

    game = pyspiel.load_game("connect_four")

    def loop(seats: list[nn.Sequential], opening: list[int]) -> float:
        state = game.new_initial_state()
        for action in opening:
            state.apply_action(action)
        while not state.is_terminal():
            logits = seats[state.current_player()](torch.tensor(state.observation_tensor()).unsqueeze(0))[0]
            legal = torch.tensor(state.legal_actions_mask(), dtype=torch.bool)
            state.apply_action(int(logits.masked_fill(~legal, -torch.inf).argmax()))
        return state.returns()[0]

    return loop


def petting_zoo_loop() -> Loop:
    """With sb3-contrib's `predict`, on a policy that holds the same layers."""
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    with warnings.catch_warnings(action="ignore"):
        from pettingzoo.classic import connect_four_v3
    env, policies = connect_four_v3.env(), {}
    spaces = env.observation_space("player_0")["observation"], env.action_space("player_0")

    def loop(seats: list[nn.Sequential], opening: list[int]) -> float:
        for network in set(seats) - set(policies):
            policies[network] = policy = MaskableActorCriticPolicy(*spaces, lambda _: 0.0, ortho_init=False)
            policy.mlp_extractor.policy_net, policy.action_net = network[:-1], network[-1]
        env.reset()
        for action in opening:
            env.step(action)
        for agent in env.agent_iter():
            seen, reward, terminated, truncated, _ = env.last()
            seat = env.possible_agents.index(agent)
            if terminated or truncated:
                return -reward if seat else reward
            action, _ = policies[seats[seat]].predict(
                seen["observation"], action_masks=seen["action_mask"], deterministic=True
            )
            env.step(int(action))
        raise AssertionError("The match has no end.")

    return loop


if __name__ == "__main__":
    main()
