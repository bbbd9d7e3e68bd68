import os
import subprocess

from matchyard_arena.players.core_sharing import QUICK_TURN_S, QUICK_TURNS_TO_SHARE, CoreSharing


def test_quick_programs_share_our_core_until_a_turn_is_slow():
    usual, sharing = os.sched_getaffinity(0), CoreSharing()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bot:
        for _ in range(QUICK_TURNS_TO_SHARE):
            sharing.note_turn(0, lambda: [bot.pid])
        shared = os.sched_getaffinity(0), os.sched_getaffinity(bot.pid)
        sharing.note_turn(2 * QUICK_TURN_S, lambda: [bot.pid])

        assert shared[0] == shared[1]
        assert len(shared[0]) == 1
        assert os.sched_getaffinity(0) == os.sched_getaffinity(bot.pid) == usual
