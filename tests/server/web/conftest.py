"""Chromium, and a stand-in for it that speaks plain HTTP."""

import uuid
from contextlib import ExitStack

import httpx
import pytest

from matchyard_server.settings import ServerSettings

from tests.browser import chromium
from tests.server.conftest import Site
from tests.server.web.scenes import import_scene, overfitting_run

PATIENCE_MS = 200_000
DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 800}
phone_only = pytest.mark.parametrize("page", [PHONE], ids=["phone"], indirect=True)


def expect(subject):
    """Playwright's, which only a test with a browser needs."""
    return pytest.importorskip("playwright.sync_api").expect(subject)


@pytest.fixture(scope="package")
def shared_site(tmp_path_factory):
    with Site(ServerSettings(data=tmp_path_factory.mktemp("site") / "data", max_upload_mb=4)) as running:
        yield running


@pytest.fixture
def own_name():
    """For a league on a shared server."""
    return f"league-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="package")
def training(shared_site, tmp_path_factory):
    return import_scene(shared_site.admin, "training", overfitting_run(), tmp_path_factory.mktemp("scene"))


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page(request, open_page, shared_site):
    """On the shared server, as its admin. The test must leave no page wider than the screen."""
    page = open_page(shared_site.url, request.param, refusals=True)
    cookies = shared_site.cookies(shared_site.token).items()
    page.context.add_cookies(
        [{"name": name, "value": value, "url": shared_site.url} for name, value in cookies]
    )
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        pytest.importorskip("playwright.sync_api").expect.set_options(timeout=PATIENCE_MS)
        yield running


@pytest.fixture
def open_page(browser):
    """Fails the test on a console error, a dialog, or a request to another host."""
    problems = []

    def open_one(url, viewport=DESKTOP, refusals=False, **options):
        """With `refusals`, the server may answer with a 4xx status."""

        def note(message):
            if message.type == "error" and not (refusals and "a status of 4" in message.text):
                problems.append(message.text)

        context = contexts.enter_context(browser.new_context(base_url=url, viewport=viewport, **options))
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message) or dialog.dismiss())
        own = (f"{url}/", "data:", "file:")
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        return page

    with ExitStack() as contexts:
        yield open_one
    assert problems == []


@pytest.fixture
def visitor(site):
    """Makes a browser's stand-in, signed in with a token or not."""
    with httpx.HTTPTransport(verify=False) as transport:
        yield lambda token=None, **headers: httpx.Client(
            transport=transport,
            base_url=site.url,
            cookies=site.cookies(token) if token else {},
            headers=headers or {"Origin": site.url},
            timeout=120,
        )
