"""Histories with a known truth, for pages to show."""

import json

MARKUP = "<script>alert(1)</script>"


def games(one, other, wins, losses, **more):
    """`one`'s wins and losses, spread over both seats."""
    results = [[1, 2]] * wins + [[2, 1]] * losses
    return [
        {"players": [one, other][::side], "ranks": ranks[::side], **more}
        for ranks, side in zip(results, [1, -1] * len(results), strict=False)
    ]


def overfitting_run():
    """Each checkpoint of `ppo` beats the ones before it, but against outsiders it peaks at step 1000."""
    matches = games("rival", MARKUP, 60, 40)
    for step in range(1, 21):
        name, against_outsiders = f"ppo@{100 * step}", 150 - 7 * abs(step - 10)
        for outsider in ("rival", MARKUP):
            matches += games(name, outsider, against_outsiders, 200 - against_outsiders)
        for back in (back for back in (1, 2, 4) if back < step):
            matches += games(name, f"ppo@{100 * (step - back)}", 200 + 20 * back, 200 - 20 * back)
    return matches


def map_specialists():
    """`small` wins on size 32 and `large` on size 64, so they tie. Both beat `weak`, which also faults."""
    return [
        *games("small", "large", 160, 40, facts={"size": 32}),
        *games("small", "large", 40, 160, facts={"size": 64}),
        *games("small", "weak", 90, 10, facts={"size": 32}),
        *games("large", "weak", 80, 10, facts={"size": 64}),
        *[
            {
                "players": ["large", "weak"],
                "ranks": [1, 2],
                "faults": [None, "timeout: 51 ms"],
                "facts": {"size": 64},
            }
        ]
        * 10,
    ]


def import_scene(client, league, matches, folder):
    path = folder / f"{league}.jsonl"
    path.write_text("".join(json.dumps(match) + "\n" for match in matches))
    client.import_history(league, path)
    client.guard(league)  # Pages show the last review, and never wait for one.
    return league
