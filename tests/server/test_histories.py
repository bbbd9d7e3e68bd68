import csv
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from matchyard.client.entrants import Upload
from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, TooLargeError
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.histories import ExportFormat, ImportOptions
from matchyard_server.histories import spool

from tests.server.conftest import sqlite_only
from tests.support import outside_data, run_matchyard


def lines(count, seed=0):
    rng = random.Random(seed)
    matches = [
        {
            "players": rng.sample(["ppo@1", "ppo@2", "=rival", "weak v2"], seats),
            "ranks": rng.choices([1, 2], k=seats),
        }
        for seats in (rng.choice([2, 3]) for _ in range(count))
    ]
    return [json.dumps(match) + "\n" for match in matches]


def write(path, texts):
    path.write_text("".join(texts))
    return path


def table(site, league):
    rows = site.http.get(f"/leagues/{league}/leaderboard").json()
    return [
        (row["name"], row["games"], row["faults"], round(row["mu"], 4), round(row["sigma"], 4))
        for row in rows
    ]


def test_a_file_that_is_imported_again_or_has_grown_counts_nothing_twice(site, tmp_path):
    path = tmp_path / "results.jsonl"

    reports = [
        site.admin.import_history("old", write(path, lines(count))) for count in (1000, 1000, 1500, 1000)
    ]
    site.admin.import_history("fresh", write(path, lines(1500)))

    assert [(report.imported, report.known) for report in reports] == [
        (1000, 0),
        (0, 1000),
        (500, 1000),
        (0, 1000),
    ]
    assert [report.created for report in reports] == [True, False, False, False]
    assert table(site, "old") == table(site, "fresh")
    assert (site.admin.entrant("old", "ppo@2").run, site.admin.entrant("old", "ppo@2").step) == ("ppo", 2)


def duel(seeds, luck, names="AB"):
    """The first wins 97%."""
    rng = random.Random(luck)
    ranks = ([1, 2] if rng.random() < 0.97 else [2, 1] for _ in seeds)
    return [
        json.dumps({"players": list(names), "ranks": one, "seed": seed}) + "\n"
        for seed, one in zip(seeds, ranks, strict=True)
    ]


@sqlite_only
def test_independent_games_on_the_same_seeds_wait_for_the_users_word_and_then_all_count(site, tmp_path):
    site.admin.import_history("duel", write(tmp_path / "monday", duel(range(200), 1)))
    command = ("import", write(tmp_path / "tuesday", duel(range(200), 2)), "--league", "duel", "--json")

    refusal = run_matchyard(*command, env=site.env, expect=2)
    report = json.loads(run_matchyard(*command, "--separate", env=site.env).stdout)

    assert f"import 1 ({tmp_path / 'monday'}). Give --revised" in refusal.stderr
    assert (report["imported"], site.admin.league("duel").matches) == (200, 400)


@sqlite_only
def test_a_file_with_other_seeds_or_other_bots_needs_no_flag(site, tmp_path):
    files = (duel(range(50), 1), duel(range(50, 100), 1), duel(range(50), 1, "CD"), ["E F 0 1\n"])

    for texts in files:
        site.admin.import_history("all", write(tmp_path / "file", texts))

    assert [one.matches for one in site.admin.imports("all")] == [50, 50, 50, 1]


@pytest.mark.parametrize(
    "change",
    [
        lambda texts: [line.replace("weak v2", "mid") for line in texts] + lines(9, seed=5),
        sorted,
        lambda texts: texts[30:],
        lambda texts: texts[:70],
    ],
    ids=["renamed", "sorted", "lost its top", "cut"],
)
def test_a_changed_file_is_refused_until_it_replaces_its_import(site, tmp_path, change):
    site.admin.import_history("old", write(tmp_path / "games", lines(100)))
    path = write(tmp_path / "games", change(lines(100)))
    site.admin.import_history("fresh", path)

    with pytest.raises(ConflictError, match="--revised"):
        site.admin.import_history("old", path)
    report = site.admin.import_history("old", path, ImportOptions(revised=True))

    assert report.replaced == 100
    assert table(site, "old") == table(site, "fresh")


@sqlite_only
@pytest.mark.parametrize("texts", [lines(100), duel(range(100), 1)], ids=["unseeded", "seeded"])
def test_a_file_that_was_changed_where_it_had_grown_must_replace_its_import(site, tmp_path, texts):
    for count in (40, 100):
        site.admin.import_history("old", write(tmp_path / "games", texts[:count]))
    path = write(tmp_path / "games", texts[:70] + texts[75:])

    with pytest.raises(ConflictError, match="--revised"):
        site.admin.import_history("old", path)
    site.admin.import_history("old", path, ImportOptions(revised=True))

    assert site.admin.league("old").matches == 95


@sqlite_only
def test_an_older_state_of_a_file_may_go_on_with_other_seeds(site, tmp_path):
    for tail in (range(0), range(40, 60), range(60, 70)):
        site.admin.import_history("old", write(tmp_path / "games", duel(range(40), 1) + duel(tail, 2)))

    assert site.admin.league("old").matches == 70


@sqlite_only
def test_an_export_that_starts_with_an_import_never_adds_the_played_matches_again(site, tmp_path):
    league, old = site.league(settings={"placing_games": 20}), duel(range(30), 1, "XY")
    site.admin.import_history(league, write(tmp_path / "old", old))
    mistake, *_ = (site.enter(league, name) for name in "abc")
    site.worker().place(league)
    export = site.admin.export_history(league, tmp_path / "export")
    site.admin.delete_entrant(mistake.id)

    with pytest.raises(ConflictError, match="were played in"):
        site.admin.import_history(league, export)

    same_seed = duel([next(site.admin.matches(league)).seed], 1, "Xb")
    assert site.admin.import_history(league, write(tmp_path / "old", old + same_seed)).imported == 1


@sqlite_only
def test_a_revision_in_which_every_bot_is_renamed_is_never_added_beside_its_import(site, tmp_path):
    site.admin.import_history("old", write(tmp_path / "games", duel(range(50), 1)))
    path = write(tmp_path / "games", duel(range(50), 1, "CD"))

    with pytest.raises(ConflictError, match="--replaces ID"):
        site.admin.import_history("old", path, ImportOptions(revised=True))
    site.admin.import_history("old", path, ImportOptions(replaces=[1]))

    assert {row[:2] for row in table(site, "old")} == {("C", 50), ("D", 50)}


@sqlite_only
def test_a_file_that_may_overlap_several_imports_must_name_those_that_it_replaces(site, tmp_path):
    days = [lines(40, seed=day) for day in range(3)]
    for day in days:
        site.admin.import_history("week", write(tmp_path / "day", day), ImportOptions(separate=True))
    joined = write(tmp_path / "joined", days[2] + days[0])

    for options in (ImportOptions(), ImportOptions(revised=True)):
        with pytest.raises(ConflictError, match=r"import 3 .*import 1 .*--replaces ID"):
            site.admin.import_history("week", joined, options)
    site.admin.import_history("week", joined, ImportOptions(replaces=[1, 3]))

    assert [one.matches for one in site.admin.imports("week")] == [40, 80]


def test_undoing_an_import_leaves_the_league_as_it_was(site, tmp_path):
    site.admin.import_history("old", write(tmp_path / "first", duel(range(60), 1)))
    before = table(site, "old")
    for size in (1000, 2100):  # Each seed is a round, and the file grows.
        texts = [line for seed in range(100, size) for line in duel([seed], seed) + duel([seed], 0, "BA")]
        site.admin.import_history("old", write(tmp_path / "second", [*duel([-1], 1, "AC"), *texts]))

    said = run_matchyard("imports", "undo", 2, "--league", "old", "--yes", env=site.env).stdout

    assert said == "Removed 4,001 matches and 1 entrants.\n"
    assert table(site, "old") == before
    assert [one.id for one in site.admin.imports("old")] == [1]


@sqlite_only
@pytest.mark.parametrize("rounded", [lambda seed: f"{seed:.5E}", lambda seed: f"{float(f'{seed:.14e}'):.0f}"])
def test_an_export_comes_back_whole_and_once_through_a_spreadsheet(site, tmp_path, rounded):
    league, run = site.league(settings={"placing_games": 40}), f" {'long' * 49} "
    site.enter(league, "rival")
    site.admin.submit(league, Upload("a.onnx", b"a"), EntrantDraft(run=run, step=1_000_000))
    site.worker().place(league)
    path = site.admin.export_history(league, tmp_path / "export.csv", ExportFormat.CSV)
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))

    def save(rows):
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(row | {"seed": rounded(int(row["seed"]))} for row in rows)
        return path

    reports = [site.admin.import_history(name, save(rows)) for name in ("copy", "copy", league)]

    assert [report.imported for report in reports] == [len(rows), 0, 0]
    assert table(site, "copy") == table(site, league)
    with pytest.raises(ConflictError, match="sorted or cut export"):
        site.admin.import_history(league, save(rows[::-1]))


def test_a_grown_file_stays_with_its_entrant_after_an_upload_takes_the_name(site, tmp_path):
    league = site.league(settings={"placing_games": 2})
    site.admin.import_history(league, write(tmp_path / "old", ["v3 v2 0 1\n"] * 30))
    site.enter(league, "v3")
    site.worker().place(league)
    site.admin.import_history(
        league, write(tmp_path / "other", ["v3 v1 1 0\n"] * 7), ImportOptions(separate=True)
    )

    site.admin.import_history(league, write(tmp_path / "old", ["v3 v2 0 1\n"] * 40))
    site.admin.import_history(league, write(tmp_path / "other", ["v3 v1 1 0\n"] * 9))

    assert {row[:2] for row in table(site, league)} >= {("v3:v1", 40), ("v3", 9)}


def test_an_export_of_several_imports_adds_only_what_was_appended_to_it(site, tmp_path):
    for day in range(4):
        site.admin.import_history(
            "week", write(tmp_path / "day", lines(30, seed=day)), ImportOptions(separate=True)
        )
        if day == 2:
            older = site.admin.export_history("week", tmp_path / "older.csv", ExportFormat.CSV)
    export = site.admin.export_history("week", tmp_path / "export")
    longer = write(tmp_path / "longer", [export.read_text(), *lines(7, seed=9)])

    reports = [site.admin.import_history("week", path) for path in (older, export, longer)]

    assert [(report.imported, report.known) for report in reports] == [(0, 90), (0, 120), (7, 120)]


def test_two_imports_of_one_file_at_once_count_it_once(site, tmp_path):
    path = write(tmp_path / "results.jsonl", lines(2000))

    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda _: site.admin.import_history("race", path), range(3)))

    assert sorted(report.imported for report in reports) == [0, 0, 2000]


def test_a_bad_line_leaves_no_trace(site, tmp_path):
    path = write(tmp_path / "results.jsonl", [*lines(2500), '{"players": ["a", "b"], "ranks": [1]}\n'])

    with pytest.raises(InvalidInputError, match="line 2501"):
        site.admin.import_history("spoilt", path)
    with pytest.raises(InvalidInputError, match="no matches"):
        site.admin.import_history("spoilt", write(path, ["\n"]))

    with pytest.raises(NotFoundError):
        site.admin.entrants("spoilt")


def test_solo_matches_and_self_play_import_but_endless_facts_do_not(site, tmp_path):
    odd = [{"players": ["a"], "scores": [3]}, {"players": ["a", "a"], "ranks": [1, 2]}]
    wordy = [{"players": ["a", "b"], "ranks": [1, 2], "facts": {f"fact{n}": 1}} for n in range(300)]
    odd_path, wordy_path = (
        write(tmp_path / str(len(matches)), (json.dumps(match) + "\n" for match in matches))
        for matches in (odd, wordy)
    )

    site.admin.import_history("odd", odd_path)
    with pytest.raises(TooLargeError, match="256 different facts"):
        site.admin.import_history("odd", wordy_path)

    assert [row[:2] for row in table(site, "odd")] == [("a", 3)]
    assert "".join(map(bytes.decode, site.admin.stream_history("odd"))).count("\n") == 2


def test_only_a_leagues_owner_or_an_admin_imports_into_it(site, tmp_path):
    path = write(tmp_path / "results.jsonl", lines(5))
    site.user("ann").import_history("anns", path)

    with pytest.raises(ForbiddenError):
        site.user("bob").import_history("anns", path)
    assert site.admin.import_history("anns", path).known == 5


@pytest.mark.parametrize("form", list(ExportFormat))
def test_an_export_of_played_matches_imports_back_whole(site, tmp_path, form):
    league = site.league(settings={"placed_elo": 80})
    for name in ("=ann", "bob, jr", "ppo@5"):
        site.enter(league, name)
    worker = site.worker({"=ann": 150})

    def add_details(names, result):
        result.facts, result.seat_facts = {"size": result.seed % 3, "map": "-x"}, [{"depth": 2.5}, {}]
        result.faults[0] = "timeout: 51 ms" if result.seed % 9 == 0 else None

    worker.on_result = add_details
    worker.place(league)
    path = site.admin.export_history(league, tmp_path / "export", form)

    copied, repeated = (site.admin.import_history(name, path) for name in ("copy", league))

    assert copied.imported == repeated.known == site.http.get(f"/leagues/{league}").json()["matches"] > 100
    assert repeated.imported == 0
    assert table(site, "copy") == table(site, league)
    assert site.admin.export_history("copy", tmp_path / "again", form).read_bytes() == path.read_bytes()

    site.enter(league, "=ann", content=b"a second version")
    worker.place(league)
    assert site.admin.entrant(league, "=ann").version == 2
    assert site.admin.import_history(league, path).imported == 0


def test_the_commands_bring_in_a_real_psyleague_league_and_write_it_out(site, tmp_path):
    folder = outside_data("samples/psyleague/real-2p")

    said = run_matchyard("import", folder, "--league", "chess", env=site.env).stdout
    exported = run_matchyard("export", "--league", "chess", env=site.env).stdout.splitlines()
    run_matchyard("export", tmp_path / "chess.CSV", "--league", "chess", env=site.env)

    assert "3,602 matches of 9 entrants" in said
    assert table(site, "chess")[0][0] == "BbMmabPv-3.1.5"
    assert len(exported) == 3602
    assert sum("faults" in json.loads(line) for line in exported) == 516
    assert (tmp_path / "chess.CSV").read_text(encoding="utf-8-sig").startswith("player1,player2,rank1")


def test_the_command_takes_a_table_only_with_its_number_of_games(site):
    arguments = ("import", outside_data("samples/crosstables/soccer10.csv"), "--league", "soccer", "--json")

    refusal = run_matchyard(*arguments, env=site.env, expect=2)
    report = json.loads(run_matchyard(*arguments, "--games-per-pair", 200, env=site.env).stdout)

    assert "--games-per-pair" in refusal.stderr
    assert (report["imported"], report["entrants"]) == (45 * 200, 10)


def test_imported_matches_count_toward_the_disk_quota(start_site, tmp_path):
    ann = start_site(disk_mb_per_user=1).user("ann")
    ann.import_history("first", write(tmp_path / "first", lines(4000)))

    with pytest.raises(TooLargeError, match="quota of 1 MB"):
        ann.import_history("second", write(tmp_path / "second", lines(4000, seed=1)))

    assert [league.name for league in ann.leagues()] == ["first"]


def test_a_file_imported_separately_counts_toward_the_quota_each_time(start_site, tmp_path):
    ann, file = start_site(disk_mb_per_user=1).user("ann"), write(tmp_path / "first", lines(2000))
    for _ in range(2):
        ann.import_history("first", file, ImportOptions(separate=True))

    with pytest.raises(TooLargeError, match="quota of 1 MB"):
        ann.import_history("first", file, ImportOptions(separate=True))


def test_a_history_of_several_chunks_is_stored_whole(site, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "CHUNK_SIZE", 7)
    matches = [
        {
            "players": ["a", "b", f"late{seed}"][: 2 + (seed > 20)],
            "ranks": [1, 2, 3][: 2 + (seed > 20)],
            "seed": seed,
        }
        | ({"turns": seed, "facts": {"size": seed % 4}} if seed % 3 else {})
        for seed in range(30)
    ]
    texts = [json.dumps(match) + "\n" for match in matches]
    site.admin.import_history("old", write(tmp_path / "part", texts[:10]))

    report = site.admin.import_history("old", write(tmp_path / "whole", texts))

    assert (report.known, report.imported) == (10, 20)
    assert list(map(json.loads, b"".join(site.admin.stream_history("old")).splitlines())) == matches
