"""Names and describes the built-in Seabed bots."""

from pathlib import Path
from typing import Final

from matchyard.games.interface import Setup
from matchyard.validation import Settings
from matchyard_bots.interface import Brain, Builtin, Reflex
from matchyard_bots.seabed.styles import Banker, Cautious, Diver, Pusher, Racer, Style

NETWORK: Final = Path(__file__).with_name("network.onnx")


def _wanderer(setup: Setup, parameters: Settings, lanes: int) -> Brain:
    from matchyard_bots.seabed.wanderer import wander

    return Reflex(setup, wander)


def _scripted(setup: Setup, style: Style, lanes: int) -> Brain:
    from matchyard_bots.seabed.scripted import Scripted

    return Scripted(style, lanes)


def _network(setup: Setup, parameters: Settings, lanes: int) -> Brain:
    from matchyard_bots.network import Network

    return Network(setup.with_features(2), NETWORK, lanes)


BUILTINS: Final = (
    Builtin("random", "Heads for a new random point every turn.", Settings, _wanderer),
    Builtin("banker", "Makes short, shallow trips to be first with the easy fish.", Banker, _scripted),
    Builtin("diver", "Goes for the deepest fish first, and surfaces once, with all.", Diver, _scripted),
    Builtin("cautious", "Keeps well away from monsters, and seldom lights up.", Cautious, _scripted),
    Builtin("pusher", "Herds off the map the fish that its rival lacks.", Pusher, _scripted, held_out=True),
    Builtin("racer", "Watches its rival, and surfaces just ahead of it.", Racer, _scripted, held_out=True),
    Builtin(
        "network",
        "A network from `matchyard train`, and by far the strongest.",
        Settings,
        _network,
        held_out=True,
    ),
)
