"""A Seabed Security bot to start from. Each drone follows the radar to a fish, and surfaces with three."""

STEP = 600
SCANS_PER_TRIP = 3
LIGHT_DEPTH = 2500


def read_block() -> list[list[str]]:
    """A count, and then that many lines."""
    return [input().split() for _ in range(int(input()))]


def play_turn(fish: set[str]) -> None:
    _my_score, _their_score = int(input()), int(input())
    saved, _their_saved = read_block(), read_block()  # fish
    drones, _their_drones = read_block(), read_block()  # drone x y emergency battery
    scans = read_block()  # drone fish
    _visible = read_block()  # creature x y vx vy: dodge the monsters among these to do better
    radar = read_block()  # drone creature TL|TR|BL|BR

    mine = [drone[0] for drone in drones]
    wanted = fish - {row[0] for row in saved} - {scanned for owner, scanned in scans if owner in mine}
    for drone, *numbers in drones:
        x, y, _emergency, battery = map(int, numbers)
        load = sum(owner == drone for owner, _ in scans)
        bearings = [way for owner, creature, way in radar if owner == drone and creature in wanted]
        if load >= SCANS_PER_TRIP or not bearings:
            print(f"MOVE {x} 0 0")
            continue
        way = bearings[0] if drone == mine[0] else bearings[-1]
        x += STEP if "R" in way else -STEP
        y += STEP if "B" in way else -STEP
        print(f"MOVE {x} {y} {int(y > LIGHT_DEPTH and battery >= 5)}")


def main() -> None:
    fish = {creature for creature, _colour, kind in read_block() if kind != "-1"}
    while True:
        play_turn(fish)  # input() flushes what was printed


if __name__ == "__main__":
    main()
