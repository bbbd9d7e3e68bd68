"""The typed client of a Matchyard server.

with Client() as client:
    entrant = client.submit("spring", Path("step_1200.onnx"), EntrantDraft(run="ppo", step=1200))
    client.wait_until_placed("spring", entrant.id)
"""

from matchyard.client.accounts import AccountCalls
from matchyard.client.entrants import EntrantCalls
from matchyard.client.exploits import ExploitCalls
from matchyard.client.gates import GateCalls
from matchyard.client.guard import GuardCalls
from matchyard.client.histories import HistoryCalls
from matchyard.client.leagues import LeagueCalls
from matchyard.client.removal import RemovalCalls
from matchyard.client.runs import RunCalls
from matchyard.client.work import WorkCalls


class Client(
    AccountCalls,
    LeagueCalls,
    EntrantCalls,
    RunCalls,
    RemovalCalls,
    GuardCalls,
    GateCalls,
    HistoryCalls,
    ExploitCalls,
    WorkCalls,
):
    """By default it uses MATCHYARD_URL and MATCHYARD_TOKEN, or else the server of `matchyard up`."""
