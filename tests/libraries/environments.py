"""Environments as users write them, and networks to play them."""

import numpy as np

from tests.arena.bots import write_onnx

# Take one to three sticks, and whoever takes the last wins. `{step}` and `{reset}` are lines to add.
STICKS = """
import random, time
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

class Sticks(AECEnv):
    metadata = {{"action_names": ["one", "two", "three"]}}
    possible_agents = ["left", "right"]

    def __init__(self, sticks=21):
        self.start = sticks

    def action_space(self, agent):
        return spaces.Discrete(3, start=1)

    def observation_space(self, agent):
        return spaces.Dict({{"sticks": spaces.Discrete(40), "moves": spaces.Box(0, 40, (1,))}})

    def observe(self, agent):
        return {{"sticks": self.sticks, "moves": np.float32([len(self.taken)])}}

    def reset(self, seed=None, options=None):
        self.agents, self.sticks, self.taken = self.possible_agents[:], self.start, []
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        {reset}
        self.ask()

    def ask(self):
        self.agent_selection = self.agents[len(self.taken) % 2]
        self.infos = {{agent: {{"action_mask": np.arange(3) < self.sticks}} for agent in self.agents}}

    def step(self, action):
        self.sticks -= action
        self.taken.append(action)
        {step}
        if not self.sticks:
            self.rewards = {{agent: 1 if agent == self.agent_selection else -1 for agent in self.agents}}
            self.terminations = dict.fromkeys(self.agents, True)
        self._accumulate_rewards()
        self.ask()

def env(**options):
    return Sticks(**options)
"""
# Random play never takes one stick twelve times running, so a league can be created with it.
RARELY = "if self.taken[-12:] == [1] * 12: "

# Three name a number at once for five rounds. The highest is paid, and the third seat leaves after two.
AUCTION = """
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

class Auction(ParallelEnv):
    metadata = {{}}
    possible_agents = ["a", "b", "c"]

    def action_space(self, agent):
        return {actions}

    def observation_space(self, agent):
        return spaces.Box(0, 9, (3 if agent == "c" else 2,))

    def look(self):
        return {{agent: np.full(self.observation_space(agent).shape, self.round) for agent in self.agents}}

    def reset(self, seed=None, options=None):
        self.agents, self.round = self.possible_agents[:], 0
        return self.look(), {{}}

    def step(self, bids):
        assert list(bids) == self.agents
        self.round += 1
        seen, rewards = self.look(), {{agent: {reward} for agent in bids}}
        done = {{agent: self.round == (2 if agent == "c" else 5) for agent in bids}}
        self.agents = [agent for agent in bids if not done[agent]]
        return seen, rewards, done, dict.fromkeys(bids, False), {{}}

def parallel_env():
    return Auction()
"""


def sticks(folder, *, step="", reset="", name="sticks.py"):
    (folder / name).write_text(STICKS.format(step=step, reset=reset))
    return f"pettingzoo:{folder / name}"


def auction(
    folder,
    actions='spaces.Discrete(4 if agent == "c" else 3)',
    reward="0.1 * (bids[agent] == max(bids.values()))",
):
    (folder / "auction.py").write_text(AUCTION.format(actions=actions, reward=reward))
    return f"pettingzoo:{folder / 'auction.py'}"


def write_linear(path, weights, bias=None, batch="batch"):
    """Its tensors have names that mean nothing to Matchyard."""
    weights = np.float32(weights)
    return write_onnx(
        path,
        [("Gemm", ["x", "weights", "bias"], "y")],
        inputs={"x": [batch, len(weights)]},
        outputs={"y": [batch, weights.shape[1]]},
        constants={
            "weights": weights,
            "bias": np.float32(np.zeros(weights.shape[1]) if bias is None else bias),
        },
    )


def write_constant(path, size, logits):
    return write_linear(path, np.zeros((size, len(logits))), logits)


def write_table(path, observations, probabilities):
    """A network that looks up observations of zeros and ones, and gives the logarithms of their rows."""
    keys = np.float32(observations)
    nodes = [
        ("MatMul", ["x", "keys"], "products"),
        ("Sub", ["products", "half_norms"], "nearness"),
        ("ArgMax", ["nearness"], "row", {"axis": 1, "keepdims": 0}),
        ("Gather", ["logits", "row"], "y"),
    ]
    logits = np.log(np.maximum(probabilities, 1e-30), dtype=np.float32)
    constants = {"keys": keys.T, "half_norms": (keys**2).sum(axis=1) / 2, "logits": logits}
    shapes = {"inputs": {"x": ["batch", keys.shape[1]]}, "outputs": {"y": ["batch", logits.shape[1]]}}
    return write_onnx(path, nodes, constants=constants, **shapes)


def write_cfr(path, name, iterations):
    import pyspiel

    game = pyspiel.load_game(name)
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    policy, rows, waiting = solver.average_policy(), {}, [game.new_initial_state()]
    while waiting:
        state = waiting.pop()
        waiting += [state.child(action) for action in state.legal_actions()]
        if state.is_player_node():
            chances = policy.action_probabilities(state)
            row = [chances.get(action, 0) for action in range(game.num_distinct_actions())]
            rows[tuple(state.information_state_tensor())] = row
    return write_table(path, list(rows), list(rows.values()))
