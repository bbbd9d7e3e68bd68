"""The pages over plain HTTP: who may see and do what, and that no link is broken."""

import html
import re

import httpx
import pytest

from matchyard.client.entrants import Upload
from matchyard.formats.peer_configs import read_referee
from matchyard.replays import ExternalReplay, encode_replay
from matchyard.stats.guard.review import FALLS
from matchyard.wire.entrants import EntrantChange
from matchyard.wire.gates import GateDraft, GateRules
from matchyard.wire.work import Failure, Report
from matchyard_server.web.charts import finding_tone

from tests.server.conftest import sqlite_only
from tests.server.web.scenes import MARKUP, games, import_scene, map_specialists


def text_of(response):
    body = response.raise_for_status().text.partition("<main")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def names_on(response):
    return re.findall(r'<th class="name" scope="row">\s*<a [^>]*>([^<]*)', response.raise_for_status().text)


def test_every_link_leads_to_a_page_that_keeps_names_as_text(site, visitor):
    league = site.league(settings={"placed_elo": 150})
    for name, content in ((MARKUP, b"1"), (MARKUP, b"2"), ("a/b?c#d&e@1", None), ("a/b?c#d&e@2", None)):
        entrant = site.enter(league, name, content=content, tags=[MARKUP])
    worker = site.worker({"a/b?c#d&e@2": 400})
    worker.place(league)
    gate = site.admin.open_gate(league, GateDraft(entrant_id=entrant.id, rules=GateRules(promote=True)))
    worker.work_until(lambda: site.admin.gate(gate.id).ended_at)
    site.enter(league, "unbuilt@1")
    browser, waiting, seen = visitor(site.token), ["/", "/sign-in"], set()

    while waiting:
        address = httpx.URL(waiting.pop())
        kind = (re.sub(r"^/(matches|entrants)/\d\d+", r"\1", address.path), *sorted(address.params))[:3]
        if kind not in seen:
            seen.add(kind)
            page = browser.get(address).raise_for_status()
            if "html" in page.headers["content-type"]:
                assert MARKUP not in page.text
                assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]
                waiting += map(html.unescape, re.findall(r'(?:href|src)="([^"#]+)"', page.text))

    assert all(path.startswith(("/", "matches")) for path, *_ in seen)
    assert {"/compare", f"/gates/{gate.id}", "/leagues/spring/run", "matches", "/status"} <= {
        kind[0] for kind in seen
    }


def test_the_leaderboard_ties_sorts_searches_and_filters(site, visitor, tmp_path):
    import_scene(site.admin, "maps", map_specialists(), tmp_path)
    show = lambda **query: visitor().get("/leagues/maps", params=query)  # noqa: E731

    assert re.findall(r'<td class="rank">([^<]*)', show().text) == ["=1", "=1", "3"]
    assert names_on(show(sort="name")) == ["large", "small", "weak"]
    assert names_on(show(sort="faults"))[0] == names_on(show(flip=1))[0] == "weak"
    assert names_on(show(q="AL")) == ["small"]
    assert names_on(show(where="size=32"))[0] == "small"
    assert names_on(show(where="size>32 and seats=2"))[0] == "large"
    assert "No match has the fact 'sise'" in text_of(show(where="sise=32"))


def test_a_runs_games_count_each_match_once_at_larger_tables_and_under_a_filter(site, visitor, tmp_path):
    tables = (["a@1", "a@2", "a@3"], ["a@1", "a@2", "b@1"], ["a@1", "b@1", "c"], ["b@1", "c"])
    matches = [
        {"players": one, "ranks": [1, 2, 3][: len(one)], "facts": {"size": size}}
        for one in tables
        for size in (1, 2)
    ]
    import_scene(site.admin, "tables", matches, tmp_path)

    def games_of_a(where):
        page = visitor().get("/leagues/tables", params={"q": "a", "where": where})
        return re.search(r'<td class="number">(\d+)</td>', page.text)[1]

    assert [games_of_a(where) for where in ("", "size=1", "seats=3 size=2")] == ["6", "3", "3"]


def test_a_long_leaderboard_comes_in_pages(site, visitor, tmp_path):
    import_scene(
        site.admin, "long", [one for n in range(60) for one in games(f"b{n + 1}", f"b{n}", 3, 1)], tmp_path
    )

    first, last = (names_on(visitor().get("/leagues/long", params={"page": page})) for page in (1, 99))

    assert first + last == [f"b{n}" for n in range(60, -1, -1)]


def test_an_entrants_results_are_split_by_opponent_and_by_fact(site, visitor, tmp_path):
    import_scene(site.admin, "maps", map_specialists(), tmp_path)
    small, large, weak = (site.admin.entrant("maps", name).id for name in ("small", "large", "weak"))

    alone, pair = (
        text_of(visitor().get(f"/entrants/{small}")),
        text_of(visitor().get(f"/compare?a={small}&b={large}")),
    )

    assert re.search(r"large 200\W0\W200 50% .* weak 90\W0\W10 90%", alone)
    assert re.search(r"size Games Score 32 300 83% \S+ 64 200 20%", alone)
    assert re.search(r"cannot be told apart.* 32 200 80% \S+ 64 200 20%", pair)
    assert "Faults 5% (10)" in text_of(visitor().get(f"/entrants/{weak}"))


def test_a_tag_is_set_against_the_versions_that_lack_it(site, visitor, tmp_path):
    import_scene(site.admin, "ideas", games("wide", "plain", 640, 360), tmp_path)
    for name, tags in (("wide", ["base", "beam"]), ("plain", ["base"])):
        site.admin.change_entrant(site.admin.entrant("ideas", name).id, EntrantChange(tags=tags))

    assert re.search(
        r"beam 1 \+50 \W50 \+\d{2,3} wide \+50 base 2 0", text_of(visitor().get("/leagues/ideas/tags"))
    )


def test_a_form_works_only_from_this_servers_pages_and_only_for_the_owner(site, visitor):
    entrant = site.enter(site.league(), "mine")
    other_port = {"Origin": "http://127.0.0.1:1"}
    strangers = [
        visitor(site.token, **other_port),
        visitor(site.token, **{"Origin": site.url, "Sec-Fetch-Site": "same-site"}),
        visitor(site.token, Accept="*/*"),
        visitor(site.admin.create_token("bob").secret),
        visitor(),
    ]

    def retire(browser):
        return browser.post(f"/entrants/{entrant.id}", data={"retired": "true"}).status_code

    assert [retire(stranger) for stranger in strangers] == [403, 403, 403, 403, 401]
    assert visitor(**other_port).post("/sign-in", data={"token": site.token}).status_code == 403
    assert not site.admin.entrant("spring", "mine").retired
    assert retire(visitor(site.token)) == 303
    assert site.admin.entrant("spring", "mine").retired


def test_signing_in_needs_a_persons_token_and_never_leads_to_another_host(site, visitor):
    def sign_in(token, then="/status"):
        return visitor().post("/sign-in", data={"token": token, "then": then})

    worker_token = (site.settings.data / "worker.token").read_text()
    cookie = sign_in(f" {site.token}\n").headers["set-cookie"].lower()

    assert [sign_in(token).status_code for token in ("", "wrong", worker_token)] == [401, 401, 401]
    assert "httponly" in cookie
    assert "samesite=lax" in cookie
    assert sign_in(site.token).headers["location"] == "/status"
    for elsewhere in ("https://example.com", "//example.com", "/\\example.com", "/\t/example.com"):
        assert sign_in(site.token, elsewhere).headers["location"] in ("/", "/example.com")


def test_a_private_league_and_other_peoples_files_stay_hidden(site, visitor):
    secret = site.league("secret", private=True, settings={"placed_elo": 300})
    one, other = site.enter(secret, "ppo@1"), site.enter(secret, "b")
    public = site.enter(site.league(), "mine")
    site.worker().work_until(lambda: site.admin.league(secret).matches and site.admin.entrant_log(public.id))
    match = site.http.get(f"/leagues/{secret}/matches").json()["items"][0]["id"]
    paths = [
        f"/leagues/secret{rest}"
        for rest in ("", "/run?name=ppo", "/head-to-head", "/matches", "/gates", "/tags")
    ]
    paths += [f"/entrants/{one.id}", f"/compare?a={one.id}&b={other.id}", f"/matches/{match}"]
    admin, bob = visitor(site.token), visitor(site.admin.create_token("bob").secret)

    assert {admin.get(path).status_code for path in paths} == {200}
    assert {bob.get(path).status_code for path in paths} == {404}
    assert bob.get("/events?follow=results&league=secret&user=bob").text.split() == ["data:", "gone"]
    assert "secret" not in text_of(bob.get("/"))
    assert bob.get(f"/entrants/{public.id}/file").status_code == 403
    assert admin.get(f"/entrants/{public.id}/file").content == b"mine"
    assert ["Build log" in text_of(who.get(f"/entrants/{public.id}")) for who in (admin, bob)] == [
        True,
        False,
    ]


def test_an_external_referees_match_shows_its_logs_and_offers_its_file(site, visitor):
    files = site.http.post("/artifacts", files={"file": b"archive"}).json()["sha256"]
    referee = {"command": read_referee("echo", None, {}).spec, "files": files}
    league = site.league(game=None, referee=referee, settings={"placed_elo": 300})
    anns_token = site.admin.create_token("ann").secret
    site.enter(league, "anns", client=site.client(anns_token))
    site.enter(league, "admins")
    worker = site.worker()
    worker.built_as = {"kind": "program", "language": "c"}

    def keep_logs(names, result):
        stderr = [f"thoughts of {name}" for name in names]
        result.replay = encode_replay(
            ExternalReplay(log=MARKUP, stderr=stderr, file_name="a.html", file_text=MARKUP)
        )

    worker.on_result = keep_logs
    worker.place(league)
    path = f"/matches/{site.http.get(f'/leagues/{league}/matches').json()['items'][0]['id']}"
    admins, anns = (text_of(visitor(token).get(path)) for token in (site.token, anns_token))
    download = visitor(site.token).get(f"{path}/file")

    assert all(text in admins for text in (MARKUP, "thoughts of anns", "thoughts of admins"))
    assert [text in anns for text in (MARKUP, "thoughts of anns", "thoughts of admins")] == [
        False,
        True,
        False,
    ]
    assert (download.text, download.headers["content-type"]) == (MARKUP, "application/octet-stream")
    assert visitor(anns_token).get(f"{path}/file").status_code == 404


def test_a_file_name_cannot_become_a_command_in_the_line_that_reruns_a_match(site, visitor):
    league = site.league(settings={"placed_elo": 300})
    site.enter(league, "cmd:touch $HOME")
    site.admin.submit(league, "builtin:random")
    site.worker().place(league)
    match = site.http.get(f"/leagues/{league}/matches").json()["items"][0]

    page = text_of(visitor().get(f"/matches/{match['id']}"))

    assert re.search(rf"matchyard play flappy .*'\./cmd:touch \$HOME\.onnx'.* --seed {match['seed']} ", page)


@sqlite_only
def test_a_matchs_command_gives_a_python_only_to_the_seat_that_had_one(site, visitor):
    league, pythons = site.league(settings={"placed_elo": 300}), {"own": "/venv/bin/python", "plain": None}
    for name, python in pythons.items():
        site.admin.add_runtime(name, Upload(f"{name}.py", name.encode()), python)
        site.enter(league, name, runtime=name)
    site.worker().place(league)
    match = site.http.get(f"/leagues/{league}/matches").json()["items"][0]

    page = text_of(visitor().get(f"/matches/{match['id']}"))

    expected = ["PATH_OF_YOUR_PYTHON" if pythons[name] else "-" for name in match["players"]]
    assert re.findall(r"--python (\S+)", page) == expected


@sqlite_only
def test_one_of_a_kind_is_counted_in_the_singular(site, visitor):
    league = site.league(settings={"placed_elo": 300})
    site.enter(league, "ppo@1")
    site.admin.submit(league, "builtin:random")
    site.worker().place(league)

    page = text_of(visitor().get(f"/leagues/{league}/run?name=ppo"))

    assert "1 checkpoint · 1 outsider ·" in page


def test_a_match_of_a_league_with_one_seat_has_a_command_for_each_bot(site, visitor):
    league = site.league(seats=1, settings={"placed_elo": 300})
    for bot in ("builtin:random", "builtin:hover"):
        site.admin.submit(league, bot)
    site.worker().place(league)
    match = site.http.get(f"/leagues/{league}/matches").json()["items"][0]

    page = text_of(visitor(site.token).get(f"/matches/{match['id']}"))

    assert re.findall(r"matchyard play flappy (\S+) --seed", page) == match["players"]
    assert "Play it again" not in page


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/leagues/autumn", 404, "no league named"),
        ("/leagues/spring?sort=luck", 422, "sort"),
        ("/leagues/spring/run?name=ppo", 404, "no run named"),
        ("/entrants/99999999999999999999", 422, "entrant id must be at most"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(site, visitor, path, status, cause):
    site.league()

    page = visitor().get(path)

    assert (page.status_code, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert cause in page.text


@sqlite_only
def test_a_browser_without_scripts_gets_a_page_for_an_upload_that_is_too_large(start_site):
    site = start_site(max_upload_mb=1)
    browser = site.http_as(site.token)
    browser.headers["Accept"] = "text/html"

    page, api = (
        browser.post(f"{home}/leagues/spring/entrants", files={"file": bytes(2**20)})
        for home in (site.url, f"{site.url}/api/v1")
    )

    assert (page.status_code, "<h1>That is too large</h1>" in page.text) == (413, True)
    assert "limit of 1 MB" in api.json()["detail"]


def test_a_fall_that_sends_a_run_back_is_never_drawn_as_a_mere_warning():
    assert {finding_tone(kind) for kind in FALLS} == {"bad"}


@sqlite_only
def test_runs_without_a_verdict_say_why(site, visitor):
    league, worker = site.league(), site.worker()
    site.enter(league, "broken@1")
    failure = Failure(cause="bot", message="It has no weights.", bot=0)
    site.admin.report_job(worker.next_job().id, Report(worker_id=worker.id, seconds=0, failures=[failure]))
    site.enter(league, "waiting@1")
    site.admin.leaderboard(league)  # Pages show the latest fit.

    page = text_of(visitor().get(f"/leagues/{league}/runs"))

    assert re.search(r"broken\s+Cannot play.*waiting\s+None yet", page, re.DOTALL)
