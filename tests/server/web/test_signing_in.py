"""A sign-in opens the pages only, and when it ends, it ends everywhere."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta

import httpx
import pytest

from matchyard.wire.leagues import LeagueChange
from matchyard_server.accounts import sign_ins
from matchyard_server.db import now

from tests.server.conftest import sqlite_only
from tests.server.web.conftest import expect
from tests.support import free_port, need_program


@pytest.fixture
def download(site):
    """The status with which a holder of these cookies is given a bot's source."""
    entrant = site.enter(site.league(), "mine")

    def status(cookies):
        holder = site.http_as()
        holder.cookies = cookies
        return holder.get(f"{site.url}/entrants/{entrant.id}/file").status_code

    return status


def sign_in(page, token, path):
    page.goto(f"/sign-in?then={path}")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.wait_for_url(path)


def test_a_cookie_is_no_token_outlasts_a_restart_and_ends_with_its_token(site, download):
    token = site.admin.create_token("boss", "admin")
    cookies = site.cookies(token.secret)
    ((name, cookie),) = cookies.items()
    site.restart()

    assert site.http_as(cookie).get("/me").status_code == 401
    assert download(cookies) == 200
    assert [download({name: other}) for other in (cookie[:-1], token.secret)] == [401, 401]
    site.admin.revoke_token(token.id)
    assert download(cookies) == 401


@pytest.mark.parametrize("form", ["/sign-out", "/sign-in"])
@sqlite_only
def test_a_copy_of_a_cookie_ends_with_the_original_and_other_browsers_stay(site, visitor, download, form):
    browser, elsewhere = visitor(site.token), site.cookies(site.token)
    copy = dict(browser.cookies)
    assert download(copy) == 200

    browser.post(form, data={"token": site.token})

    assert (download(copy), download(elsewhere)) == (401, 200)


def test_the_server_ends_a_sign_in_after_thirty_days(site, download, monkeypatch):
    cookies, statuses = site.cookies(site.token), []

    for days in (29.9, 30.1):
        monkeypatch.setattr(sign_ins, "now", lambda days=days: now() + timedelta(days))
        statuses.append(download(cookies))

    assert statuses == [200, 401]


@sqlite_only
def test_after_sign_out_neither_back_nor_another_tab_shows_a_private_page(site, open_page):
    entrant = site.enter(site.league("secret", private=True), "unreleased")
    page = open_page(site.url, refusals=True)
    sign_in(page, site.token, f"/entrants/{entrant.id}")
    tab = page.context.new_page()
    tab.goto("/leagues/secret/matches?cursor=1")  # It follows no results.
    expect(tab.locator("h1")).to_have_text("Matches")

    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("/")
    page.go_back()

    assert "unreleased" not in page.content()
    expect(tab.locator("#problem")).to_contain_text("no league named")


@pytest.mark.parametrize("loss", ["token", "membership", "publicity"])
@sqlite_only
def test_an_open_page_goes_with_the_right_to_see_it(site, open_page, loss):
    league, token = site.league(private=loss != "publicity"), site.admin.create_token("ann")
    page = open_page(site.url, refusals=True)
    site.admin.set_member(league, "ann", member=loss != "publicity")
    sign_in(page, token.secret, f"/leagues/{league}")
    expect(page.locator("#connection")).to_have_text("live")

    {
        "token": lambda: site.admin.revoke_token(token.id),
        "membership": lambda: site.admin.set_member(league, "ann", member=False),
        "publicity": lambda: site.admin.change_league(league, LeagueChange(private=True)),
    }[loss]()

    expect(page.locator("#problem")).to_contain_text("no league named")


@sqlite_only
def test_behind_a_tls_proxy_the_cookie_is_secure_and_forms_and_updates_work(start_site, open_page, tmp_path):
    port = free_port()
    public = f"https://yard.localhost:{port}"  # Chromium takes every such name for this machine.
    site = start_site(public_url=public)
    with tls_proxy(port, httpx.URL(site.url).port, tmp_path):
        page = open_page(public, ignore_https_errors=True)
        sign_in(page, site.token, "/")
        page.get_by_label("Name", exact=True).fill("proxied")
        page.get_by_role("button", name="Create").click()

        expect(page).to_have_url(f"{public}/leagues/proxied")
        expect(page.locator("#connection")).to_have_text("live")
        assert [(one["secure"], one["httpOnly"]) for one in page.context.cookies()] == [(True, True)]
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Sign in").first).to_be_visible()
        assert page.context.cookies() == []
        page.close()


@contextmanager
def tls_proxy(port, server_port, folder):
    """Tells the server nothing of the TLS, which is the hardest case for it."""
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=yard -out certificate -keyout key"
    subprocess.run([need_program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "certificate", folder / "key")
    listening, stopping = threading.Event(), threading.Event()

    async def copy(reader, writer):
        try:
            with suppress(OSError):
                while chunk := await reader.read(65_536):
                    writer.write(chunk)
        finally:
            writer.transport.abort()

    async def relay(from_browser, to_browser):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", server_port)
        await asyncio.gather(copy(from_browser, to_server), copy(from_server, to_browser))

    async def serve():
        proxy = await asyncio.start_server(relay, "127.0.0.1", port, ssl=tls)
        listening.set()
        await asyncio.to_thread(stopping.wait)
        proxy.close()

    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    try:
        assert listening.wait(60)
        yield
    finally:
        stopping.set()
        thread.join()
