"""A Halite III starter: each ship mines the best cell nearby, and goes home when it is nearly full."""

import json
import sys

Cell = tuple[int, int]

STEPS = {"o": (0, 0), "n": (0, -1), "e": (1, 0), "s": (0, 1), "w": (-1, 0)}
SIGHT = 5
POOR_CELL = 50
FULL_ENOUGH = 900


def numbers() -> list[int]:
    return [int(word) for word in input().split()]


last_turn = json.loads(input())["MAX_TURNS"]
seats, me = numbers()
shipyards = [numbers() for _ in range(seats)]
home = (shipyards[me][1], shipyards[me][2])
width, height = numbers()
halite = {(x, y): amount for y in range(height) for x, amount in enumerate(numbers())}
print("Python starter", flush=True)


def shifted(cell: Cell, dx: int, dy: int) -> Cell:
    return (cell[0] + dx) % width, (cell[1] + dy) % height


def distance(one: Cell, other: Cell) -> int:
    dx, dy = abs(one[0] - other[0]), abs(one[1] - other[1])
    return min(dx, width - dx) + min(dy, height - dy)


def best_cell_near(cell: Cell, claimed: set[Cell]) -> Cell:
    reach = range(-SIGHT, SIGHT + 1)
    nearby = [shifted(cell, dx, dy) for dy in reach for dx in reach]
    return max(nearby, key=lambda spot: 0 if spot in claimed else halite[spot] / (1 + distance(cell, spot)))


returning: set[int] = set()
for line in sys.stdin:
    turn = int(line)
    for _ in range(seats):
        seat, ship_count, dropoff_count, bank = numbers()
        ships = [numbers() for _ in range(ship_count)]
        dropoffs = [numbers() for _ in range(dropoff_count)]
        if seat == me:
            my_ships, my_bank = ships, bank
    for _ in range(int(input())):
        x, y, amount = numbers()
        halite[x, y] = amount

    commands = []
    taken = {(x, y) for _, x, y, _ in my_ships}  # Where our ships will be, as far as is known yet
    claimed = set(taken)
    for ship, x, y, cargo in my_ships:
        here = (x, y)
        closing = last_turn - turn < distance(here, home) + 10
        if cargo >= FULL_ENOUGH or closing:
            returning.add(ship)
        elif here == home:
            returning.discard(ship)
        if cargo < halite[here] // 10 or (ship not in returning and halite[here] >= POOR_CELL):
            continue
        goal = home if ship in returning else best_cell_near(here, claimed)
        claimed.add(goal)

        taken.discard(here)
        if closing:
            taken.discard(home)  # Ships that sink on our shipyard still pay us
        free = {way: shifted(here, *step) for way, step in STEPS.items() if shifted(here, *step) not in taken}
        # A blocked ship steps aside rather than wait, or two that meet head on would wait for ever.
        way = min(free, key=lambda way: distance(free[way], goal) + 1.5 * (way == "o" and here != goal))
        taken.add(free[way])
        commands.append(f"m {ship} {way}")

    if turn < last_turn // 2 and my_bank >= 1000 and home not in taken:
        commands.append("g")
    print(" ".join(commands), flush=True)
