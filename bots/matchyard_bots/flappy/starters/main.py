"""A Flappy Bird starter: it steers for the safe height nearest the middle."""

import sys

MARGIN = 40

setting, *numbers = input().split()
turns, gravity, push, speed = map(int, numbers)

for line in sys.stdin:
    turn, y, v, score, bar_count = map(int, line.split())
    bars = sorted(tuple(map(int, input().split())) for _ in range(bar_count))

    lowest, highest = 0, 1000
    for _left, right, height, side in bars:
        if right <= 500:  # Already passed
            continue
        floor = max(lowest, height + MARGIN) if side == 1 else lowest
        roof = min(highest, 1000 - height - MARGIN) if side == 0 else highest
        if floor > roof:  # No one height suits both: see to the nearer bars first.
            break
        lowest, highest = floor, roof

    target = min(max(500, lowest), highest)
    stops_at = y + v * (abs(v) + gravity) / (2 * gravity)
    print(1 if stops_at < target else 0, flush=True)
