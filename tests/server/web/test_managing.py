"""Renaming, cancelling, undoing and deleting, from the pages."""

from matchyard.client.entrants import Upload
from matchyard.wire.entrants import Challenge

from tests.server.conftest import sqlite_only
from tests.server.web.conftest import expect, phone_only
from tests.server.web.scenes import MARKUP, games, import_scene


def confirm(page, label, name=None):
    details = page.locator(".for-good", has_text=label).first
    details.evaluate("details => details.open = true")
    if name:
        details.get_by_role("textbox").fill(name)
    details.get_by_role("button").click()


@phone_only
def test_an_entrant_is_renamed_and_described_and_its_challenge_cancelled(page, shared_site, own_name):
    league = shared_site.league(own_name, settings={"placing_games": 2})
    mine, _ = (shared_site.enter(league, name) for name in ("mine", "other"))
    shared_site.worker().place(league)
    shared_site.admin.challenge(mine.id, Challenge(opponent="other", rounds=5000))
    page.goto(f"/entrants/{mine.id}")

    page.get_by_label("Description").fill(MARKUP)
    page.get_by_label("Name, for all").fill("other")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("has an entrant named 'other'")
    page.get_by_label("Name, for all").fill("better")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("h1")).to_contain_text("better")
    expect(page.locator(".description")).to_have_text(MARKUP)

    page.get_by_role("link", name="1 open challenge").click()
    expect(page.locator("#challenges")).to_contain_text("better against other")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#challenges")).to_contain_text("There are none")


@phone_only
def test_an_entrant_a_run_an_import_and_a_league_go_only_when_confirmed(
    page, shared_site, own_name, tmp_path
):
    matches = games("ppo@1", "a", 3, 2) + games("b", "a", 3, 2) + games("c", "a", 3, 2)
    league = import_scene(shared_site.admin, own_name, matches, tmp_path)
    names = page.locator(".leaderboard .name > a:first-child")

    page.goto(f"/entrants/{shared_site.admin.entrant(league, 'b').id}")
    confirm(page, "Delete this entrant", "c")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was deleted")
    confirm(page, "Delete this entrant", "b")
    expect(names).to_have_count(3)
    names.filter(has_text="ppo").click()
    confirm(page, "Drop its old files")
    expect(page.locator("main [role=status]")).to_contain_text("no old checkpoint")
    confirm(page, "Delete this run", "ppo")
    expect(names).to_have_text(["c", "a"])

    page.get_by_role("link", name="manage").click()
    confirm(page, "Undo this import")
    expect(page.locator("#imports")).to_contain_text("There are none")
    assert shared_site.admin.league(league).matches == 0
    confirm(page, "Delete this league", league)
    page.wait_for_url("/?done=deleted")
    assert league not in [one.name for one in shared_site.admin.leagues()]


@phone_only
def test_a_runtime_is_deleted_only_once_nothing_needs_it(page, shared_site, own_name):
    shared_site.admin.add_runtime(own_name, Upload("net.py", own_name.encode()))
    weights = shared_site.enter(shared_site.league(own_name), "weights", runtime=own_name)
    page.goto("/")
    page.get_by_text("Runtimes").click()

    confirm(page, "Delete this runtime")
    expect(page.get_by_role("alert")).to_contain_text("Delete those first")
    shared_site.http.delete(f"/entrants/{weights.id}").raise_for_status()
    confirm(page, "Delete this runtime")

    page.wait_for_url("/?done=deleted")
    assert shared_site.admin.runtimes() == []


@sqlite_only
def test_nobody_else_can_delete_or_is_offered_to(site, visitor, tmp_path):
    league = import_scene(site.admin, "mine", games("ppo@1", "a", 3, 2), tmp_path)
    entrant, bob = site.admin.entrant(league, "a"), visitor(site.admin.create_token("bob").secret)
    forms = {
        f"/entrants/{entrant.id}/delete": {"confirmation": "a"},
        "/leagues/mine/run/delete": {"run": "ppo", "confirmation": "ppo"},
        "/leagues/mine/run/prune": {"run": "ppo"},
        "/leagues/mine/imports/1/undo": {},
        "/leagues/mine/delete": {"confirmation": "mine"},
    }

    assert {bob.post(path, data=form).status_code for path, form in forms.items()} == {403}
    assert site.admin.league(league).matches == 5
    for path in (f"/entrants/{entrant.id}", "/leagues/mine/run?name=ppo", "/leagues/mine/manage"):
        page = bob.get(path).raise_for_status().text
        assert "for-good" not in page
        assert str(tmp_path) not in page
