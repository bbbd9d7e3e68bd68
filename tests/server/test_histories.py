import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, TooLargeError
from matchyard.wire.histories import ExportFormat, ImportOptions
from matchyard_server.histories import spool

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
        site.admin.import_history("old", write(path, lines(count))) for count in (1000, 1000, 1500, 700)
    ]
    site.admin.import_history("fresh", write(path, lines(1500)))

    assert [(report.imported, report.known) for report in reports] == [
        (1000, 0),
        (0, 1000),
        (500, 1000),
        (0, 700),
    ]
    assert [report.created for report in reports] == [True, False, False, False]
    assert table(site, "old") == table(site, "fresh")
    assert (site.admin.entrant("old", "ppo@2").run, site.admin.entrant("old", "ppo@2").step) == ("ppo", 2)


def test_another_file_counts_whole_and_so_does_the_same_one_if_called_separate(site, tmp_path):
    monday, tuesday = (write(tmp_path / str(day), lines(300, seed=day)) for day in (1, 2))

    site.admin.import_history("week", monday)
    site.admin.import_history("week", tuesday)
    site.admin.import_history("week", monday, ImportOptions(separate=True))

    assert site.http.get("/leagues/week").json()["matches"] == 900


def test_a_file_that_may_be_an_earlier_one_waits_for_the_users_word(site, tmp_path):
    won, lost = "a b 0 1\n", "a b 1 0\n"
    site.admin.import_history("duel", write(tmp_path / "monday", [won, won, lost] * 9))
    command = ("import", write(tmp_path / "tuesday", [lost] * 9 + [won] * 18), "--league", "duel", "--json")

    refusal = run_matchyard(*command, env=site.env, expect=2)
    reports = [run_matchyard(*command, flag, env=site.env).stdout for flag in ("--revised", "--separate")]

    assert "27 of the file's 27 matches" in refusal.stderr
    assert [json.loads(report)["imported"] for report in reports] == [0, 27]


def test_a_file_in_which_a_bot_was_renamed_is_refused_unless_called_separate(site, tmp_path):
    site.admin.import_history("old", write(tmp_path / "games", lines(100)))
    path = write(tmp_path / "games", [line.replace("weak v2", "mid") for line in lines(110)])

    for options in (ImportOptions(), ImportOptions(revised=True)):
        with pytest.raises(ConflictError, match="'weak v2' is now called 'mid'"):
            site.admin.import_history("old", path, options)

    assert site.admin.league("old").matches == 100
    assert site.admin.import_history("old", path, ImportOptions(separate=True)).imported == 110


def test_a_grown_file_stays_with_its_entrant_after_an_upload_takes_the_name(site, tmp_path):
    league = site.league(settings={"placing_games": 2})
    site.admin.import_history(league, write(tmp_path / "old", ["v3 v2 0 1\n"] * 30))
    site.enter(league, "v3")
    site.worker().place(league)
    site.admin.import_history(league, write(tmp_path / "other", ["v3 v1 1 0\n"] * 7))

    site.admin.import_history(league, write(tmp_path / "old", ["v3 v2 0 1\n"] * 40))
    site.admin.import_history(league, write(tmp_path / "other", ["v3 v1 1 0\n"] * 9))

    assert {row[:2] for row in table(site, league)} >= {("v3:v1", 40), ("v3", 9)}


def test_an_export_of_several_imports_adds_only_what_was_appended_to_it(site, tmp_path):
    for day in range(4):
        site.admin.import_history("week", write(tmp_path / "day", lines(30, seed=day)))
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
