"""An SDK game's match in Chromium, from a file and from a server, and played again from its page."""

import json
import shlex

import pytest

from tests.arena.external.toys import build_sdk_game, furnish
from tests.browser import chromium
from tests.support import run_matchyard, wait_until


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = furnish(tmp_path_factory.mktemp("sdk"))
    build_sdk_game(folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def watch(browser, address):
    """Step to the first turn. Returns the page, what the game drew, and every address that was asked for."""
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    board = page.frame_locator("iframe")
    board.locator("body[data-drawn]").wait_for(state="attached")
    page.keyboard.press("ArrowRight")
    drawn = board.locator("body[data-drawn*='],true,[']").get_attribute("data-drawn")
    return page, json.loads(drawn), [url for url in asked if not url.startswith("data:")]


def streams(page, seat):
    card = page.locator(".viewer-exchanges article").nth(seat)
    wait_until(lambda: "not begun" not in card.inner_text())
    return card.locator("pre").all_inner_texts()


def test_a_replay_file_shows_the_games_own_board_and_each_bots_text(folder, browser):
    flags = ["--seed=7", "--replay=match.html", "--save-input=read"]
    run_matchyard("play", "--referee", "game.jar", "echo.sh", "high.sh", *flags, cwd=folder)

    page, drawn, asked = watch(browser, (folder / "match.html").as_uri())

    assert drawn == ["Highest", "loaded", None, ["echo.sh", "high.sh"], True, [False] * 3]
    assert asked == [(folder / "match.html").as_uri()]
    assert streams(page, 1) == ["7", "2", "[TDATA] size = 16\n[PDATA] depth = 4"]
    assert page.locator(".viewer-note").inner_text().strip() == "echo.sh has spoken"
    assert (folder / "read/seat-2.txt").read_text() == "7\n"


def test_a_leagues_match_is_drawn_for_anyone_and_its_command_plays_it_again(folder, browser, yard):
    yard.run("league", "create", "sdk", "--referee", folder / "game.jar", "--set", "placing_games=2")
    for bot in ("echo.sh", "high.sh"):
        yard.run("submit", folder / bot, "--league", "sdk")
    match = wait_until(lambda: next(iter(yard.client.matches("sdk")), None))

    page, drawn, asked = watch(browser, f"{yard.url}/matches/{match.id}")
    command = shlex.split(page.locator("pre.command").inner_text())[1:]
    again = yard.run(*command, "--json", cwd=folder)
    by_name = yard.run("play", "--league=sdk", *match.players, f"--seed={match.seed}", "--json")

    assert drawn[3:] == [match.players, True, [False] * 3]
    assert all(url.startswith(yard.url) for url in asked)
    assert streams(page, match.players.index("high"))[1:] == ["2", "(for the bot's owner and admins)"]
    assert json.loads(again.stdout)["scores"] == json.loads(by_name.stdout)["scores"] == match.scores
    page.goto(f"{yard.url}/leagues/sdk/board")
    assert page.evaluate("origin") == "null"
    user = {"MATCHYARD_TOKEN": yard.client.create_token("visitor", "user").secret}
    assert "Only an admin" in yard.run(*command, cwd=folder, env=user, expect=2).stderr
