"""The answer comes first, and the numbers of different pages agree."""

import re

import pytest

from matchyard.wire.gates import GateDraft, GateRules
from matchyard.wire.work import Cause, Failure

from tests.server.conftest import sqlite_only
from tests.server.test_guard_attacks import ANNEALED, attacker, finish, no_rests, start  # noqa: F401
from tests.server.web.conftest import PHONE, expect, phone_only
from tests.server.web.scenes import MARKUP, games, import_scene, map_specialists

LONG = "a-long-experiment-name-with-lr-0.0003"


@pytest.fixture(scope="module")
def crowded(shared_site, tmp_path_factory):
    """A run with a long name and 30 outsiders, of which `outsider-number-0` is the hardest."""
    matches = [
        match
        for step in (1000, 1100, 1200)
        for number in range(30)
        for match in games(f"{LONG}@{step}", f"outsider-number-{number}", 4 + number, 34 - number)
    ]
    return import_scene(shared_site.admin, "crowded", matches, tmp_path_factory.mktemp("scene"))


def needs_no_sideways_scrolling(table):
    return table.evaluate("table => table.scrollWidth <= table.parentElement.clientWidth + 1")


def test_the_verdict_the_pick_and_the_table_are_on_the_first_screen(page, training):
    page.goto(f"/leagues/{training}")
    for first in ("#verdicts .notice", ".leaderboard tbody tr:nth-child(3) th"):
        expect(page.locator(first)).to_be_in_viewport(ratio=1)
    expect(page.locator("#verdicts")).to_contain_text(re.compile(r"submit ppo@(9|10|11)00"))

    page.locator("#verdicts").get_by_role("link", name="ppo", exact=True).click()

    for first in ("#verdict", ".pick", "#pick tbody tr:first-child"):
        expect(page.locator(first)).to_be_in_viewport(ratio=0.99)


@sqlite_only
def test_an_open_runs_page_comes_to_show_the_attack_and_leads_to_a_match_that_shows_the_weakness(
    site, open_page
):
    league, _ = start(site)
    page = open_page(site.url)
    page.goto(f"/leagues/{league}/run?name=ppo")

    finish(site, league, attacker(site, ANNEALED))

    expect(page.locator("#verdict")).to_contain_text("Go back to step 300")
    expect(page.locator(".pick")).to_have_text("ppo@300")
    expect(page.locator("#pick tbody tr").first).to_contain_text("36%")
    plot = page.locator("#exploiters + .plot")
    expect(plot.locator(".point")).to_have_count(len(ANNEALED))
    assert plot.evaluate("plot => plot.data.at(-1).y") == list(ANNEALED.values())
    expect(plot).to_be_in_viewport()
    page.set_viewport_size(PHONE)
    assert needs_no_sideways_scrolling(page.locator("#pick table"))
    page.locator("#exploiters").get_by_role("link").first.click()
    expect(page.locator("h1")).to_contain_text(re.compile("ppo@[78]00"))
    page.locator("h1 a").first.click()
    expect(page.locator("h1 .badge")).to_have_text("exploiter")


def test_a_checkpoint_that_cannot_play_stays_flagged_after_later_uploads(page, shared_site, own_name):
    league, worker = shared_site.league(own_name, settings={"placed_elo": 300}), shared_site.worker()

    def crash(names, result):
        result.faults = ["crash: exit code 1" if name == "ppo@1" else None for name in names]

    worker.on_result = crash
    for name in ("rival", "ppo@1"):
        shared_site.enter(league, name)
    worker.work_until(lambda: shared_site.admin.entrant(league, "ppo@1").status == "benched")
    worker.built_as = {"failures": [Failure(cause=Cause.BOT, message="It does not compile.")]}
    failed = shared_site.enter(league, "ppo@2")
    worker.place(league)
    shared_site.admin.submit(league, "builtin:hover")
    worker.place(league)

    page.goto(f"/leagues/{league}")
    expect(page.locator("#standings")).to_contain_text("builtin:hover")
    expect(page.locator("#verdicts")).to_contain_text("ppo@2 (failed), ppo@1 (benched)")
    page.goto(f"/leagues/{league}/run?name=ppo")
    expect(page.locator("#summary .notice.bad")).to_contain_text(["does not compile", "faulted in all"])
    expect(page.locator("#pick")).to_contain_text("There is none")
    for link in (page.url, f"{shared_site.url}/entrants/{failed.id}"):
        assert "does not compile" not in shared_site.http_as().get(link).raise_for_status().text


def test_thirty_outsiders_and_long_names_stay_readable(page, shared_site, crowded):
    page.goto(f"/leagues/{crowded}/run?name={LONG}")
    named = page.locator("#outsiders + .plot .legendtext")
    expect(named).to_have_count(5)
    expect(named).to_contain_text(["Mean of all 30", "outsider-number-0"])
    assert needs_no_sideways_scrolling(page.locator("#pick table"))

    page.goto(f"/leagues/{crowded}/head-to-head?run={LONG}")
    names = page.locator(".heat tbody th a")
    expect(names).to_contain_text(["@1200", "@1100", "@1000"])
    assert names.evaluate_all("links => links.every(link => link.scrollWidth <= link.clientWidth)")

    one, other = (shared_site.admin.entrant(crowded, f"{LONG}@{step}").id for step in (1000, 1200))
    page.goto(f"/compare?a={one}&b={other}")
    assert needs_no_sideways_scrolling(page.locator("table").first)


def test_a_runs_games_count_each_match_once_and_a_search_keeps_the_ranks(
    page, shared_site, own_name, tmp_path
):
    matches = games("ppo@2", "ppo@1", 60, 40) + games("ppo@1", "weak", 190, 10)
    page.goto(f"/leagues/{import_scene(shared_site.admin, own_name, matches, tmp_path)}")
    ranks = page.locator("td.rank")
    expect(page.locator(".leaderboard tbody tr").first.locator("td").nth(3)).to_have_text("300")
    expect(ranks).to_have_text(["1", "2"])

    for text, shown in (("@1", [""]), ("weak", ["2"])):
        page.get_by_label("Search by name").fill(text)
        expect(page.get_by_role("rowheader")).to_contain_text([text])
        expect(ranks).to_have_text(shown)
    page.get_by_role("rowheader").get_by_role("link").click()
    expect(page.locator(".figures")).to_contain_text(re.compile(r"Rank\s*2 of 2"))


def test_after_a_gate_a_record_leads_to_just_its_matches_and_others_are_marked(page, shared_site, own_name):
    league, worker = (
        shared_site.league(own_name, settings={"placing_games": 4}),
        shared_site.worker({"new": 900}),
    )
    new, old = (shared_site.enter(league, name).id for name in ("new", "old"))
    worker.place(league)
    gate = shared_site.admin.open_gate(league, GateDraft(entrant_id=new, rules=GateRules(against="old")))
    worker.work_until(lambda: shared_site.admin.gate(gate.id).ended_at)
    page.goto(f"/compare?a={new}&b={old}")
    record = page.locator(".figures a")
    counted = sum(map(int, re.findall(r"\d+", record.inner_text())))

    record.click()
    rows = page.locator("#matches tbody tr")
    expect(rows).to_have_count(min(counted, 25))
    expect(rows.filter(has_text="unrated")).to_have_count(0)
    page.get_by_role("link", name="Add gates' matches").click()

    expect(rows.first.locator(".badge", has_text="unrated")).to_be_visible()


def test_gates_beyond_the_newest_are_a_link_away(page, shared_site, own_name, monkeypatch):
    monkeypatch.setattr("matchyard_server.web.pages.gates.GATES_SHOWN", 1)
    league, worker = (
        shared_site.league(own_name, settings={"placing_games": 2}),
        shared_site.worker({"old": -900}),
    )
    *newer, _ = (shared_site.enter(league, name).id for name in ("new", "newer", "old"))
    worker.place(league)
    drafts = [GateDraft(entrant_id=entrant, rules=GateRules(against="old")) for entrant in newer]
    gates = [shared_site.admin.open_gate(league, draft).id for draft in drafts]
    worker.work_until(lambda: all(shared_site.admin.gate(gate).ended_at for gate in gates))
    page.goto(f"/leagues/{league}/gates")
    expect(page.get_by_role("rowheader")).to_have_text([f"Gate {gates[1]}"])

    page.get_by_role("link", name="Older").click()

    expect(page.get_by_role("rowheader")).to_have_text([f"Gate {gates[0]}"])


def test_a_filter_is_understood_or_its_mistake_is_named(page, shared_site, own_name, tmp_path):
    matches = games("a", "b", 6, 4, facts={"size": 48, "fog": False, "map": "salt flat"}, turns=100)
    matches += games("a", "b", 3, 4, facts={"size": 64, "fog": True, "map": "desert"}, turns=400)
    page.goto(f"/leagues/{import_scene(shared_site.admin, own_name, matches, tmp_path)}")
    where = page.get_by_label("Only matches where")

    for text, count in (("size>=48 turns<300", 10), ("fog=true", 7), ("fog=false", 10)):
        where.fill(text)
        where.press("Enter")
        expect(page.locator("#standings code")).to_have_text(text)
        expect(page.locator(".leaderboard tbody tr").first.locator("td").nth(3)).to_have_text(str(count))
    for text, cause in (("size>abc", "is a number, and 'abc' is not"), ("map=dessert", "desert, salt flat")):
        where.fill(text)
        where.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(cause)


@phone_only
def test_the_leaderboard_warns_and_folds_a_run_and_works_by_keyboard(page, training):
    page.goto("/")
    page.get_by_role("link", name=training, exact=True).click()
    rows = page.locator(".leaderboard tbody tr")
    expect(page.locator("#findings")).to_contain_text("Overfit")
    expect(rows).to_have_count(3)

    page.get_by_role("link", name="20 checkpoints").press("Enter")
    expect(page.locator(".inner").first).to_contain_text("ppo@2000")
    expect(page.locator("[aria-expanded=true]")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("@15")

    expect(rows).to_have_text([re.compile("ppo@1500")])
    page.reload()
    expect(rows).to_have_text([re.compile("ppo@1500")])


@phone_only
def test_a_runs_page_shows_two_lines_parting_and_the_pick(page, training):
    page.goto(f"/leagues/{training}/run?name=ppo")
    parting, outsiders = (page.locator(f"#{name} + .plot") for name in ("parting", "outsiders"))

    expect(outsiders.locator(".legendtext")).to_have_text(["rival", MARKUP])
    expect(parting.locator(".annotation-text")).to_contain_text(["overfit", "pick"])
    own, outside = parting.evaluate("plot => plot.data.map(line => line.y)")
    assert own[-1] > own[9] + 100
    assert outside[-1] < outside[9] - 100
    expect(page.locator(".pick")).to_have_text(re.compile(r"ppo@(9|10|11)00"))
    outsiders.locator(".nsewdrag").hover(force=True)
    expect(outsiders.locator(".hoverlayer")).to_contain_text(MARKUP)


@phone_only
def test_a_cell_of_the_heat_map_leads_to_its_matches_and_on_to_a_comparison(
    page, shared_site, own_name, tmp_path
):
    maps = import_scene(shared_site.admin, own_name, map_specialists(), tmp_path)
    page.goto(f"/leagues/{maps}/head-to-head")
    cell = page.get_by_title("weak against large")
    expect(cell).to_have_text("10")

    cell.click()
    page.get_by_role("link", name="Faulted").click()
    expect(page.locator("#matches tbody tr")).to_have_count(10)
    page.get_by_role("link", name="Compare the two").click()

    expect(page.locator("#comparison")).to_contain_text("large is rated higher")
