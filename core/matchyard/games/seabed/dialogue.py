"""The official text protocol, for one seat."""

from matchyard.games.interface import Dialogue, Records, Reply
from matchyard.games.seabed.prompts import MAX_PROMPT_BYTES, write_prompt
from matchyard.games.seabed.replies import phrase_action, read_reply
from matchyard.games.text import CARRIAGE_RETURN

REPLIES = tuple(Reply)  # Indexing is several times faster than calling the enum


class SeabedDialogue(Dialogue):
    def __init__(self) -> None:
        self._buffer = bytearray(MAX_PROMPT_BYTES)
        self._after_carriage_return = False

    def prompt(self, view: Records) -> bytes:
        return bytes(self._buffer[: write_prompt(view, self._buffer)])

    def parse(self, view: Records, pending: bytearray, action: Records) -> Reply:
        if not pending:
            return Reply.INCOMPLETE
        reply, taken = read_reply(pending, self._after_carriage_return, action)
        if taken:
            self._after_carriage_return = pending[taken - 1] == CARRIAGE_RETURN
            del pending[:taken]
        return REPLIES[reply]

    def phrase(self, view: Records, action: Records) -> bytes:
        return phrase_action(action[0]).encode()
