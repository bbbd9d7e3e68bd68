"""Talks to the referee of a CodinGame SDK game, which `Launcher.java` keeps in a sandboxed JVM."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Final, TypeAlias

from matchyard.errors import RefereeError
from matchyard.games.interface import Fault
from matchyard.wire.referees import RefereeCommand
from matchyard_arena.conversation import Conversation
from matchyard_arena.external.referee import MAX_LOG_CHARACTERS
from matchyard_arena.languages import toolchain
from matchyard_arena.sandbox.client import Sandbox

Blocks: TypeAlias = dict[str, list[str]]  # The lines of each block, by its name

LAUNCHER: Final = Path(__file__).with_name("Launcher.java")
# The game's classes are new in every match, so the slower, optimising compiler would never pay.
JVM_FLAGS: Final = (
    *("-XX:-UsePerfData", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xms32m", "-Xmx640m"),
    *("-XX:SoftRefLRUPolicyMSPerMB=0", "-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=."),
    *("--add-opens", "java.base/java.lang=ALL-UNNAMED"),
)
STEP_LIMIT_S: Final = 20
HEADER: Final = re.compile(r"\[\[(\w+)\] ?(\d+)\]")
LAST_BLOCKS: Final = ("NEXT_PLAYER_INFO", "SCORES", "FAIL")
NEW_MATCH: Final = b"\0"


def block(name: str, lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in (f"[[{name}] {len(lines)}]", *lines)).encode()


def _with_trace(log: str, trace: list[str]) -> str:
    """The cause is often in what the game printed before. The JVM may have printed the trace too."""
    text = "\n".join(trace)
    return log.partition(text[: text.find("\n")])[0] + text


class Jvm:
    def __init__(self, sandbox: Sandbox, spec: RefereeCommand, folder: Path) -> None:
        tools = toolchain("java")
        class_path = [str(folder / part) for part in spec.command.split(":")]
        # Games read their files through the system's class loader, so it has the class path too.
        flags = [*JVM_FLAGS, f"-Dleague.level={spec.league_level}", "-cp", ":".join(class_path)]
        command = ["java", *flags, str(LAUNCHER), *class_path]
        with ExitStack() as cleanup:
            scratch = cleanup.enter_context(sandbox.scratch(folder))
            readable = [folder, LAUNCHER, *tools.readable]
            process = cleanup.enter_context(
                sandbox.start(command, scratch, readable=readable, environment=tools.environment)
            )
            self._cleanup = cleanup.pop_all()
        self._stderr = bytearray()
        self._conversation = Conversation(process, self._keep_stderr)
        self._step_limit_s = min(STEP_LIMIT_S, spec.time_limit_s)
        self._lines: list[str] = []
        self._opening = b""

    def begin(self) -> None:
        """The next request opens a match."""
        self._conversation.process.resume()
        self._opening = NEW_MATCH

    def ask(self, request: bytes) -> Blocks:
        """The referee's blocks, up to the one that asks a bot or gives the scores."""
        blocks: Blocks = {}
        request, self._opening = self._opening + request, b""
        failure = self._conversation.ask(request, self._step_limit_s, lambda: self._take(blocks))
        if failure or "FAIL" in blocks:
            self._conversation.process.kill()
            self._conversation.drain_stderr()
            if failure:
                hung = failure.fault is Fault.TIMEOUT
                cause = f"took over {self._step_limit_s:g} s for a turn" if hung else failure.detail
                raise RefereeError(f"The referee {cause}.", self.take_log())
            raise RefereeError(
                "The referee threw an exception.", _with_trace(self.take_log(), blocks["FAIL"])
            )
        return blocks

    def take_log(self) -> str:
        log = self._stderr.decode(errors="replace")
        self._stderr.clear()
        return log

    def pause(self) -> None:
        self._conversation.process.pause()

    def close(self) -> None:
        self._cleanup.close()

    def _take(self, blocks: Blocks) -> bool:
        pending, lines = self._conversation.pending, self._lines
        whole = pending.rfind(b"\n") + 1
        lines += (line.decode(errors="replace") for line in pending[:whole].splitlines())
        del pending[:whole]
        while lines:
            if not (header := HEADER.fullmatch(lines[0])):
                raise RefereeError(f"The referee wrote {lines[0][:80]!r}, which is not the SDK's protocol.")
            end = 1 + int(header[2])
            if len(lines) < end:
                break
            blocks[header[1]] = lines[1:end]
            del lines[:end]
            if header[1] in LAST_BLOCKS:
                return True
        return False

    def _keep_stderr(self, chunk: bytes) -> None:
        self._stderr += chunk
        del self._stderr[:-MAX_LOG_CHARACTERS]
