"""The one family of errors. The API and the CLI each translate it in one place."""


class MatchyardError(Exception):
    """Something could not be done. The message names the cause and, where there is one, the remedy."""


class InvalidInputError(MatchyardError):
    """A value, option or file that the caller gave is wrong."""


class TooLargeError(InvalidInputError):
    """Input is past a stated limit or quota."""


class NotFoundError(MatchyardError):
    """The named thing does not exist, or the caller may not know of it."""


class ConflictError(MatchyardError):
    """The request clashes with what is already there."""


class UnauthorizedError(MatchyardError):
    """A token is missing or unknown."""


class ForbiddenError(MatchyardError):
    """The token is known but may not do this."""


class MachineError(MatchyardError):
    """The machine, the queue or the server failed. It is never a bot's fault, and never scored."""


class LoggedError(MatchyardError):
    """A failure of someone else's program, with what that program printed."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class UnplayableBotError(LoggedError):
    """An upload cannot play: it does not unpack, build or follow the game's contract."""


class RefereeError(LoggedError):
    """An external referee crashed, hung or printed no result. The match is not scored."""
