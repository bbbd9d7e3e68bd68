"""Sets up a league's game. A library's code runs in a sandbox, and never in the server."""

from collections.abc import Iterator
from contextlib import contextmanager

from matchyard.errors import ForbiddenError, InvalidInputError, RefereeError
from matchyard.games.interface import Setup
from matchyard.games.registry import find_game, library_of
from matchyard.wire.accounts import Role
from matchyard.wire.leagues import LeagueDraft
from matchyard.wire.work import Rules
from matchyard_server.accounts.models import User
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.context import Server


def setup_of_draft(server: Server, draft: LeagueDraft, user: User) -> Setup | None:
    """For a library's game it can take seconds, so call it before a transaction."""
    if draft.game_files and not library_of(draft.game or ""):
        raise InvalidInputError("`game_files` belong to a library's game.")
    if draft.game is None:
        return None
    if (draft.game_files or find_game(draft.game).is_users_code) and user.role != Role.ADMIN:
        raise ForbiddenError("Only an admin may bring an environment's own code or files.")
    if draft.game.endswith(".py") and not draft.game_files:
        raise InvalidInputError(f"{draft.game} needs `game_files`, the archive that holds it.")
    rules = Rules(game=draft.game, game_files=draft.game_files, options=draft.options, seats=draft.seats)
    try:
        with open_setup(server, rules) as setup:
            return setup
    except RefereeError as error:
        raise InvalidInputError(f"{error}\n{error.log}".strip()) from error


@contextmanager
def open_setup(server: Server, rules: Rules) -> Iterator[Setup]:
    """Its matches can be played within the block."""
    if library_of(rules.game or "") is None:
        yield find_game(rules.game or "").setup(rules.options, rules.seats)
        return
    from matchyard_arena.arena import Arena
    from matchyard_arena.rulebooks import Rulebooks

    store = server.part(ArtifactStore)
    with Arena(trust_bots=server.settings.trust_bots, hidden=[server.settings.data]) as arena:
        # A replay checks the version for itself, and says which it needs.
        any_version = rules.model_copy(update={"rules_version": None})
        setup = Rulebooks(arena, lambda artifact: store.path(artifact.sha256)).open(any_version).setup
        assert setup is not None
        yield setup
