"""Uploads, gates and replays in Chromium, on a real server with a real worker."""

import json
import re
import shlex
import time
from importlib.resources import files

import httpx
import pytest

from matchyard.client.entrants import Upload
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.gates import GateDraft, GateRules
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueSettings

from tests.server.web.conftest import DESKTOP, PHONE, expect
from tests.server.web.scenes import MARKUP
from tests.support import run_matchyard, wait_until

BRIEFLY = LeagueSettings(placed_elo=1000, placing_games=2)
STDERR = "<img src=x onerror=alert(1)>"
TALKER = f"import sys\nprint({STDERR!r}, file=sys.stderr, flush=True)\n".encode()
CRASHER = b"""import sys
input()
for turn in range(3):
    for bar in range(int(input().split()[-1])):
        input()
    print("thinking\\n" * 40, file=sys.stderr, flush=True)
    if turn == 2:
        raise ValueError("lost")
    print(0, flush=True)
"""
RUNTIME = """import sys
class Policy:
    def __init__(self, weights):
        self.height = int(open(weights).read())
    def act(self, views):
        print("seen turn", views["turn"][0], file=sys.stderr)
        return {{"jump": views["y"] + {lead} * views["v"] < self.height}}
"""


@pytest.fixture
def page(open_page, yard):
    return open_page(yard.url)


def sign_in(page, yard):
    form, headers = {"token": yard.token}, {"Origin": yard.url}
    page.request.post(f"{yard.url}/sign-in", form=form, headers=headers, max_redirects=0)


def play_league(yard, name, game, bots, settings=BRIEFLY, **draft):
    """Returns its matches, newest first."""
    yard.client.create_league(LeagueDraft(name=name, game=game, sparring=False, settings=settings, **draft))
    for bot_name, bot in bots.items():
        yard.client.submit(name, bot, EntrantDraft(name=bot_name))
    return wait_until(
        lambda: httpx.get(f"{yard.url}/api/v1/leagues/{name}/matches").json()["items"], 280, 0.3
    )


def starter(game):
    return (files(f"matchyard_bots.{game}") / "starters" / "main.py").read_bytes()


def drawing(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def fits_a_phone(page):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth", timeout=20_000)
    return True


def test_a_dropped_bot_appears_on_a_leaderboard_that_is_already_open(page, open_page, yard):
    yard.client.create_league(
        LeagueDraft(name="live", game="flappy", seats=2, sparring=False, settings=BRIEFLY)
    )
    yard.client.submit("live", "builtin:random")
    page.goto("/leagues/live")
    expect(page.locator("#connection")).to_have_text("live")
    page.evaluate("window.neverReloaded = true")
    uploader = open_page(yard.url)
    uploader.goto("/leagues/live")
    uploader.get_by_role("link", name="Sign in").first.click()
    uploader.get_by_label("Token").fill(yard.token)
    uploader.keyboard.press("Enter")
    expect(uploader.locator("#upload")).to_be_visible()
    uploader.wait_for_load_state()

    carried = uploader.evaluate_handle(
        "text => { const all = new DataTransfer(); all.items.add(new File([text], 'main.py')); return all }",
        starter("flappy").decode(),
    )
    uploader.dispatch_event("h1", "drop", {"dataTransfer": carried})
    uploader.keyboard.type(MARKUP)
    uploader.keyboard.press("Enter")

    expect(uploader.locator("h1")).to_contain_text(MARKUP)
    uploader.close()
    expect(page.locator("tr", has=page.get_by_role("rowheader", name=MARKUP))).to_contain_text("±")
    assert page.evaluate("window.neverReloaded")


def test_an_empty_league_says_what_to_do_and_a_failed_build_shows_its_log(page, yard):
    sign_in(page, yard)
    page.goto("/")
    page.locator("details").evaluate("details => details.open = true")
    page.get_by_label("Name", exact=True).fill("fresh")
    page.locator("[name=game]").select_option("flappy")
    page.get_by_role("button", name="Create").click()
    expect(page.locator("#verdicts")).to_contain_text("matchyard submit BOT --league fresh")
    yard.client.change_league("fresh", LeagueChange(settings=BRIEFLY.model_dump()))

    page.locator("#upload summary").click()
    page.locator("[type=file]").set_input_files(
        {"name": "bad.py", "mimeType": "", "buffer": f"{STDERR} (".encode()}
    )
    page.get_by_role("button", name="Upload").click()

    expect(page.locator("#log pre")).to_contain_text(STDERR)
    assert fits_a_phone(page)


def test_an_owner_tags_challenges_holds_out_and_retires_an_entrant(page, yard):
    play_league(yard, "owned", "flappy", {"a": "builtin:random", "b": "builtin:hover"}, seats=2)
    entrant = yard.client.wait_until_placed("owned", yard.client.entrant("owned", "a").id).entrant
    sign_in(page, yard)
    page.goto(f"/entrants/{entrant.id}")

    page.get_by_label("Tags, one").fill("wide\ndeep")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#summary .badge")).to_contain_text(["wide", "deep"])
    page.get_by_label("Play more against").fill("b")
    page.get_by_role("button", name="Challenge").click()
    expect(page.locator(".figures div", has_text="Games")).to_contain_text(re.compile(r"2\d\d"))
    page.get_by_role("button", name="Hold out").click()
    expect(page.locator("h1")).to_contain_text("held out")
    page.get_by_role("button", name="Retire").click()
    expect(page.locator("h1")).to_contain_text("retired")

    page.get_by_role("link", name="Tags", exact=True).click()
    expect(page.locator("#tags tbody th")).to_have_text(["deep", "wide"])


def test_a_gates_page_draws_its_path_to_the_bound_and_the_champion_is_shown(page, yard):
    play_league(yard, "gated", "flappy", {"old": "builtin:random", "new": "builtin:hover"}, seats=2)
    draft = GateDraft(
        entrant_id=yard.client.entrant("gated", "new").id, rules=GateRules(against="old", promote=True)
    )

    page.goto(f"/gates/{yard.client.open_gate('gated', draft).id}")

    expect(page.locator(".notice strong")).to_have_text("Passed")
    plot = page.locator(".plot").first
    expect(plot.locator(".annotation-text")).to_have_text(["passes here", "fails here"])
    assert plot.evaluate("plot => plot.data[0].y.at(-1) >= plot.layout.shapes[0].y0")
    assert fits_a_phone(page)
    page.get_by_role("link", name="Gates").click()
    expect(page.locator("#gates")).to_contain_text("★ champion")
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator("#summary")).to_contain_text("Champion: new")


def test_the_status_page_shows_the_worker_the_queue_and_the_disk(page, yard):
    sign_in(page, yard)
    page.goto("/status")

    expect(page.locator("h2")).to_have_text(["Queue", "Disk", "Workers: 1 alive"])
    expect(page.locator("tbody tr")).to_contain_text(["python"])
    assert fits_a_phone(page)


@pytest.mark.parametrize(("game", "options"), [("seabed", {}), ("halite", {"size": 8}), ("flappy", {})])
def test_each_games_viewer_steps_scrubs_plays_and_links_to_a_turn(page, yard, game, options):
    bot = Upload("main.py", TALKER + starter(game)) if game == "seabed" else "builtin:random"
    match = play_league(yard, game, game, {MARKUP: bot, "b": "builtin:random"}, seats=2, options=options)[-1]
    page.goto(f"/matches/{match['id']}#turn=2")
    turn, last = page.locator("[data-part=turn]"), match["turns"]
    expect(turn).to_have_text(f"Turn 2 of {last}")
    expect(page.locator(".viewer-seats .seat-name")).to_have_text(match["players"])
    expect(page.locator("[data-stream=input]").first).to_have_text(re.compile(r"^-?\d"))
    second = drawing(page)

    page.keyboard.press("End")
    expect(page.locator(".seat-score")).to_have_text([f"{score:,.0f}" for score in match["scores"]])
    assert drawing(page) != second
    page.get_by_label("Turn", exact=True).fill("3")
    page.get_by_label("Previous turn").click()
    expect(page).to_have_url(re.compile("#turn=2$"))
    assert drawing(page) == second
    page.get_by_label("Speed").select_option("16")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(turn).to_have_text(f"Turn {last} of {last}")
    expect(page.locator(".viewer-chart polyline")).to_have_count(2)
    assert fits_a_phone(page)


def test_a_replay_shows_one_seats_sight_and_its_stderr_to_its_owner_and_its_command_reruns_it(
    page, yard, tmp_path
):
    bots = {"talker": Upload("main.py", TALKER + starter("seabed")), "b": "builtin:banker"}
    match = play_league(yard, "owners", "seabed", bots)[-1]
    card = page.locator(".viewer-exchanges .card", has_text="talker")
    page.goto(f"/matches/{match['id']}#turn=1&seat=0")
    expect(card.locator("[data-stream=stderr]")).to_contain_text("owner and admins")
    page.get_by_role("link", name="Sign in").click()
    page.get_by_label("Token").fill(yard.token)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Seen by")).to_have_value("0")
    expect(card.locator("[data-stream=stderr]")).to_contain_text(STDERR)
    expect(card.locator("[data-stream=output]")).to_contain_text("MOVE")

    everything = drawing(page)
    page.keyboard.press("2")
    expect(page).to_have_url(re.compile("#turn=1&seat=1$"))
    assert drawing(page) != everything

    with page.expect_download() as download:
        page.get_by_role("link", name="main.py").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    _, *arguments = shlex.split(page.locator("pre.command").inner_text())
    assert json.loads(run_matchyard(*arguments, "--json", cwd=tmp_path).stdout)["scores"] == match["scores"]
    page.goto(f"{(tmp_path / arguments[-1]).as_uri()}#turn=1")
    expect(page.locator("[data-stream=stderr]", has_text=STDERR)).to_have_count(1)
    page.keyboard.press("End")
    expect(page.locator(".seat-score")).to_have_text([f"{score:,.0f}" for score in match["scores"]])
    assert fits_a_phone(page)


def test_a_match_without_a_replay_is_played_again_from_its_page(page, yard):
    matches = play_league(
        yard, "again", "flappy", {"a": "builtin:hover", "b": "builtin:hover:margin=20"}, seats=2
    )
    match = next(match for match in matches if not match["has_replay"])
    sign_in(page, yard)
    page.goto(f"/matches/{match['id']}")

    page.get_by_role("button", name="Play it again").click()

    expect(page.locator("[data-part=turn]")).to_have_text(f"Turn 0 of {match['turns']}")


@pytest.fixture(scope="module")
def crashed(yard):
    """A match in which `crasher` talks for two turns, and dies in the third."""
    bots = {"crasher": Upload("main.py", CRASHER), "b": "builtin:hover"}
    return play_league(yard, "crashes", "flappy", bots, seats=2)[0]


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_fault_leads_to_its_turn_and_error_line_and_signing_in_and_keys_keep_the_place(
    open_page, yard, crashed, viewport, tmp_path
):
    page, seat = open_page(yard.url, viewport), crashed["players"].index("crasher")
    turn, stderr = page.locator("[data-part=turn]"), page.locator("[data-stream=stderr]").nth(seat)
    page.goto("/leagues/crashes/matches")
    page.locator(f"a[href^='/matches/{crashed['id']}#']").click()
    expect(turn).to_contain_text("Turn 3 of")
    page.get_by_label("Previous turn").click()
    expect(page).to_have_url(re.compile("#turn=2$"))

    page.get_by_role("link", name="Sign in").click()
    page.get_by_label("Token").fill(yard.token)
    page.keyboard.press("Enter")
    expect(turn).to_contain_text("Turn 2 of")
    page.locator("table").get_by_role("link", name="Fault").click()
    expect(stderr).to_contain_text("ValueError: lost")
    expect(stderr).to_be_in_viewport(ratio=1)
    assert stderr.evaluate(
        "pre => pre.scrollTop > 0 && pre.scrollHeight - pre.scrollTop - pre.clientHeight < 2"
    )

    speed = page.get_by_label("Speed")
    speed.select_option("0.25")
    speed.focus()
    page.keyboard.press("ArrowLeft")
    expect(turn).to_contain_text("Turn 2 of")
    expect(speed).to_have_value("0.25")
    page.get_by_label("Previous turn").click()
    page.clock.install()
    page.clock.pause_at(time.time() + 3600)  # So that the match cannot run to its end
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_a_stored_replay_is_one_file_with_only_the_stderr_that_its_reader_may_see(
    page, yard, crashed, tmp_path
):
    seat, shown = crashed["players"].index("crasher"), []
    for name in ("stranger.html", "owner.html"):
        page.goto(f"/matches/{crashed['id']}")
        with page.expect_download() as download:
            page.get_by_role("link", name="one HTML file").click()
        download.value.save_as(tmp_path / name)
        sign_in(page, yard)
        page.goto(f"{(tmp_path / name).as_uri()}#fault={seat}")
        stderr = page.locator("[data-stream=stderr]").nth(seat)
        expect(stderr).not_to_be_empty()
        shown.append(stderr.inner_text().splitlines()[-1])

    assert shown == ["(for the bot's owner and admins)", "ValueError: lost"]


def test_a_crash_in_a_league_with_one_seat_leads_to_its_stderr(page, yard):
    bots = {"crasher": Upload("main.py", CRASHER), "b": "builtin:hover"}
    play_league(yard, "alone", "flappy", bots, seats=1)
    sign_in(page, yard)
    page.goto("/leagues/alone/matches")

    page.get_by_role("link", name="crash", exact=True).first.click()

    expect(page.locator(":target pre")).to_contain_text("ValueError: lost")
    expect(page.locator(":target pre")).to_be_in_viewport()


def test_the_command_of_a_match_between_two_runtimes_plays_it_from_the_pages_files(page, yard, tmp_path):
    league = yard.client.create_league(
        LeagueDraft(name="nets", game="flappy", seats=2, sparring=False, settings=BRIEFLY)
    ).name
    # By its name, such a file of weights would pass for a program.
    for name, lead, height in (("calm", 4, b"450"), ("hasty", 1, b"300")):
        yard.client.add_runtime(name, Upload("net.py", RUNTIME.format(lead=lead).encode()))
        yard.client.submit(league, Upload("weights.py", height), EntrantDraft(name=name, runtime=name))
    match = wait_until(lambda: next(yard.client.matches(league), None), 280, 0.3)
    sign_in(page, yard)
    page.goto(f"/matches/{match.id}")

    for link in page.locator("pre.command + p a").all():
        with page.expect_download() as download:
            link.click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    _, *arguments = shlex.split(page.locator("pre.command").inner_text())

    assert json.loads(run_matchyard(*arguments, "--json", cwd=tmp_path).stdout)["scores"] == match.scores
    page.goto(f"{(tmp_path / arguments[-1]).as_uri()}#turn=2")
    expect(page.locator("[data-stream=stderr]").first).to_contain_text("seen turn 1")
    stranger = {"Authorization": f"Bearer {yard.client.create_token('bob').secret}"}
    assert httpx.get(f"{yard.url}/entrants/{match.entrants[0]}/runtime", headers=stranger).status_code == 404
