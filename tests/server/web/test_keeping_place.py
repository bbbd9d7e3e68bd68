"""Steps, updates and clicks leave the user where they were."""

import re

from matchyard.wire.entrants import EntrantChange

from tests.server.web.conftest import expect
from tests.server.web.scenes import games, import_scene, overfitting_run


def test_each_step_on_a_leaderboard_is_in_the_address_and_undone_by_one_back(
    page, shared_site, own_name, tmp_path
):
    crowd = [one for number in range(25) for one in games(f"p{number}", "rival", 5, 5)]
    matches = [match | {"facts": {"size": 32}} for match in overfitting_run()[::10] + crowd]
    page.goto(f"/leagues/{import_scene(shared_site.admin, own_name, matches, tmp_path)}")
    search, where = page.get_by_label("Search by name"), page.get_by_label("Only matches where")
    rows, inner = page.locator(".leaderboard tbody tr"), page.locator(".inner")
    top = page.evaluate("scrollTo(0, 100), scrollY")

    def is_at(query):
        expect(page).to_have_url(re.compile(re.escape(own_name + query) + "$"))
        assert page.evaluate("scrollY") == top > 0

    page.get_by_role("link", name="Entrant", exact=True).click()
    expect(page.locator("[aria-sort]")).to_have_text("Entrant")
    search.press_sequentially("ppo", delay=200)
    expect(rows).to_have_count(1)
    page.locator(".fold").click()
    expect(inner.first).to_be_visible()
    where.fill("size=32")
    where.press("Enter")
    expect(page.locator("#standings")).to_contain_text("Rated only on")
    expect(inner.first).to_be_visible()
    is_at("?sort=name&q=ppo&open=ppo&where=size%3D32")

    page.go_back()
    expect(page.locator("#standings")).not_to_contain_text("Rated only on")
    expect(where).to_have_value("")
    is_at("?sort=name&q=ppo&open=ppo")
    page.go_back()
    expect(inner).to_have_count(0)
    page.go_back()
    expect(search).to_have_value("")
    expect(rows).to_have_count(28)
    is_at("?sort=name")


def test_an_update_waits_for_selected_text_and_is_then_shown(page, shared_site, own_name, tmp_path):
    page.goto(f"/leagues/{import_scene(shared_site.admin, own_name, games('a', 'b', 6, 4), tmp_path)}")
    page.get_by_role("rowheader", name="a").select_text()

    shared_site.admin.change_entrant(
        shared_site.admin.entrant(own_name, "b").id, EntrantChange(name="renamed")
    )
    expect(page.locator("#connection")).to_have_text("paused")
    assert page.evaluate("String(getSelection())").strip() == "a"
    page.locator("h1").click()

    expect(page.locator("#standings")).to_contain_text("renamed")
    expect(page.locator("#connection")).to_have_text("live")


def test_a_double_click_zooms_a_chart_out_and_a_single_one_opens_a_checkpoint(page, training):
    page.goto(f"/leagues/{training}/run?name=ppo")
    plot = page.locator("#rating + .plot")
    area = plot.locator(".nsewdrag")
    area.hover(force=True)
    plot.evaluate("plot => Plotly.relayout(plot, {'xaxis.range': [500, 900]})")

    area.dblclick(force=True)
    page.wait_for_function("plot => plot.layout.xaxis.range[1] > 1900", arg=plot.element_handle())
    page.evaluate("new Promise(later => setTimeout(later, 700))")  # In the page's own order of timers
    assert page.url.endswith("run?name=ppo")

    area.hover(force=True, position={"x": 30, "y": 30})
    expect(plot.locator(".hoverlayer")).to_contain_text("Rating")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("h1")).to_contain_text("ppo@")
