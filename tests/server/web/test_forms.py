"""A mistake is mended where it was made."""

import pytest

from matchyard.wire.entrants import EntrantChange

from tests.server.web.conftest import expect, phone_only

pytestmark = pytest.mark.usefixtures("training")


def mistake_beside(page, label):
    return page.locator("label", has_text=label).locator("+ [role=alert]")


def test_a_new_league_keeps_its_values_after_a_mistake_and_is_made_once_and_marked_private(page, own_name):
    page.goto("/")
    page.get_by_text("New league").click()
    page.get_by_label("Private").check()
    page.locator("[name=game]").select_option("flappy")
    for name, cause in (("two words", "letters, digits, dots"), ("training", "exists")):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_role("button", name="Create").click()
        expect(page.locator("label:has([name=name]) + [role=alert]")).to_contain_text(cause)
        expect(page.get_by_label("Name", exact=True)).to_be_focused()
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))

    page.get_by_label("Name", exact=True).fill(own_name)
    page.get_by_role("button", name="Create").evaluate("button => { button.click(); button.click() }")

    expect(page.locator("h1")).to_have_text(f"{own_name} private")
    assert len(posts) == 1
    page.get_by_role("link", name="Matches").click()
    expect(page.locator("#summary")).to_contain_text("private")


def test_an_upload_keeps_its_file_and_names_the_field_of_each_mistake(page, shared_site, own_name):
    page.goto(f"/leagues/{shared_site.league(own_name)}")
    page.locator("#upload summary").click()
    form = page.locator("#upload form")

    def send(label, cause, content=None, **fields):
        if content:
            form.locator("[type=file]").set_input_files({"name": "a.onnx", "mimeType": "", "buffer": content})
        for name, value in fields.items():
            form.locator(f"[name={name}]").fill(value)
        page.get_by_role("button", name="Upload").click()
        if label:
            expect(mistake_beside(page, label)).to_contain_text(cause)

    send("A source file", "larger than the limit of 4 MB", bytes(4 * 2**20 + 1))
    send("Step", "needs both a run and a step", b"weights", run="ppo")
    send("Name", "named after its run and step", step="5", name="best")
    send("Runtime", "no runtime named 'net'", name="", runtime="net")
    send("Tags", "up to 200 characters", runtime="", tags="x" * 201)
    send(None, None, tags="lr=0.1,gamma=0.9\nwide")

    expect(page.locator("h1")).to_contain_text("ppo@5")
    assert shared_site.admin.entrant(own_name, "ppo@5").tags == ["lr=0.1,gamma=0.9", "wide"]


def test_saving_tags_changes_none_and_a_challenge_takes_a_runs_name(page, shared_site, own_name):
    league, tags = shared_site.league(own_name, settings={"placed_elo": 300}), ["lr=0.1,gamma=0.9", "a, b"]
    mine, _ = shared_site.enter(league, "mine"), shared_site.enter(league, "ppo@1")
    shared_site.worker().place(league)
    shared_site.admin.change_entrant(mine.id, EntrantChange(tags=tags))
    page.goto(f"/entrants/{mine.id}")

    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    page.get_by_label("Play more against").fill("mine")
    page.get_by_role("button", name="Challenge").click()
    expect(mistake_beside(page, "Play more against")).to_contain_text("itself")
    page.get_by_label("Play more against").fill("ppo")
    page.get_by_label("Rounds").fill("1")
    page.get_by_role("button", name="Challenge").click()

    page.wait_for_url("**done=challenge")
    assert shared_site.admin.entrant(league, "mine").tags == tags


def test_compare_takes_the_leaderboards_names_and_suggests_one(page):
    page.goto("/leagues/training/head-to-head")
    page.locator("[name=first]").fill("ppo")
    page.locator("[name=second]").fill("Rivl")
    page.get_by_role("button", name="Compare").click()
    expect(mistake_beside(page, "With")).to_contain_text("Did you mean 'rival'?")

    page.locator("[name=second]").fill("rival")
    page.keyboard.press("Enter")

    expect(page.locator("h1")).to_have_text("ppo@2000 vs rival")


def test_a_mistyped_address_gets_a_page_and_an_unknown_parameter_is_passed_over(page):
    for path, said in (
        ("/league/training", "There is no page at this address."),
        ("/sign-out", "There is no page at this address."),
        ("/leagues/training?page=first", "The page must be a whole number."),
    ):
        page.goto(path)
        expect(page.locator("#problem")).to_have_text(said)
    for path in ("", "/matches", "/gates", "/head-to-head"):
        assert page.goto(f"/leagues/training{path}?utm_source=chat").ok


@phone_only
def test_a_new_league_may_play_a_librarys_game(page, shared_site, own_name):
    pytest.importorskip("pyspiel")
    page.goto("/")
    page.get_by_text("New league").click()
    page.locator("[name=name]").fill(own_name)
    page.locator("[name=game]").select_option(label="from a library…")

    page.get_by_label("in the library").fill("tic_tac_toe")
    page.keyboard.press("Enter")
    expect(mistake_beside(page, "in the library")).to_contain_text("tic_tac_toe")
    page.get_by_label("in the library").fill("openspiel:tic_tac_toe")
    page.keyboard.press("Enter")

    expect(page.locator("#summary")).to_contain_text("openspiel:tic_tac_toe")
    shared_site.http.delete(f"/leagues/{own_name}").raise_for_status()  # No simulated worker could play it.
