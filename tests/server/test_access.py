"""Who may do what, and the limits on how much."""

import re
import socket
import stat
from importlib import import_module
from pkgutil import iter_modules

import httpx
import pytest

from matchyard.client.entrants import Upload
from matchyard.errors import ForbiddenError, NotFoundError, TooLargeError, UnauthorizedError
from matchyard.wire.accounts import Quotas
from matchyard.wire.entrants import EntrantChange
from matchyard.wire.leagues import LeagueChange, LeagueFork
from matchyard_server.accounts.service import provide_first_tokens
from matchyard_server.web import pages

from tests.server.conftest import sqlite_only

EVERYONE = {"nobody", "worker", "user", "admin"}
PEOPLE = {"user", "admin"}
# The first pattern that fits decides.
ACCESS = [
    (r"\w+ /(webhooks|users|backup)|POST /artifacts|.*/(void|referee-log)$", {"admin"}),
    (r"\w+ /(workers|jobs|departures|artifacts|metrics)", {"worker", "admin"}),
    (r"GET /(me|tokens|runtimes|status)$|GET .*/(log|file|imports)$", PEOPLE),
    (r"GET ", EVERYONE),
    (r"\w+ ", PEOPLE),
]


def operations(site, **values):
    """Each route's method, its template, and a URL for it. Ids that are not given name nothing."""
    for path, methods in site.app.openapi()["paths"].items():
        url = site.url + re.sub(r"{(\w+)}", lambda found: str(values.get(found[1], 999_999)), path)
        for method in methods:
            yield method.upper(), path.removeprefix("/api/v1"), url


def test_each_route_admits_just_its_roles(site):
    secrets = {role: site.admin.create_token(f"a-{role}", role).secret for role in EVERYONE - {"nobody"}}
    league = site.league(client=site.client(secrets["user"]))
    callers = {role: site.http_as(secrets.get(role)) for role in EVERYONE}
    wrong = {}

    deleting_last = sorted(
        operations(site, league=league), key=lambda one: one[:2] == ("DELETE", "/leagues/{league}")
    )
    for method, path, url in deleting_last:
        allowed = next(roles for pattern, roles in ACCESS if re.match(pattern, f"{method} {path}"))
        for role, http in callers.items():
            status = http.request(method, url).status_code
            refusal = 401 if role == "nobody" else 403
            if status >= 500 or (status in (401, 403) if role in allowed else status != refusal):
                wrong[method, path, role] = status

    assert wrong == {}


def test_each_form_of_the_pages_is_for_people_who_have_signed_in(site):
    secrets = {role: site.admin.create_token(f"a-{role}", role).secret for role in EVERYONE - {"nobody"}}
    forms = {
        "/leagues": {"data": {"name": "taken", "game": "flappy"}},
        "/leagues/{league_name}/entrants": {"files": {"file": b"bot"}},
        "/entrants/{entrant_id}": {"data": {"retired": "true"}},
        "/entrants/{entrant_id}/details": {},
        "/entrants/{entrant_id}/delete": {},
        "/leagues/{name}/challenges/{challenge_id}/cancel": {},
        "/leagues/{name}/imports/{import_id}/undo": {},
        "/leagues/{name}/run/delete": {},
        "/leagues/{name}/run/prune": {},
        "/leagues/{name}/delete": {},
        "/runtimes/{name}/delete": {},
        "/entrants/{entrant_id}/challenges": {"data": {"opponent": "other"}},
        "/matches/{match_id}/reruns": {},
    }
    modules = [import_module(one.name) for one in iter_modules(pages.__path__, f"{pages.__name__}.")]
    posts = {route.path for module in modules for route in module.router.routes if "POST" in route.methods}
    assert posts == {*forms, "/sign-in", "/sign-out"}

    for role in EVERYONE:
        browser = site.http_as()
        browser.cookies, browser.headers["Origin"] = site.cookies(secrets.get(role, "")), site.url
        for path, form in forms.items():
            status = browser.post(site.url + re.sub(r"{\w+}", "999", path), **form).status_code
            assert status in ((303, 404, 409) if role in PEOPLE else (401,)), (role, path)


def test_a_private_league_is_hidden_from_all_but_its_owner_its_members_and_admins(site):
    ann, bob_token = site.user("ann"), site.admin.create_token("bob").secret
    league, bob = site.league(client=ann, private=True), site.client(bob_token)
    entrant, _ = site.enter(league, "ppo@1", ann), site.enter(league, "other", ann)
    match = site.worker().work_until(lambda: next(ann.matches(league), None))
    known = {"league": league, "entrant_id": entrant.id, "match_id": match.id, "name": "other", "run": "ppo"}

    for http in (site.http_as(), site.http_as(bob_token)):
        for method, path, url in operations(site, **known):
            if re.search("{(league|entrant_id|match_id)}", path):
                assert http.request(method, url).status_code in (401, 403, 404, 422), (method, path)
    assert bob.leagues() == site.client().leagues() == []
    with pytest.raises(NotFoundError):
        site.enter(league, "intruder", bob)

    ann.set_member(league, "bob")
    assert len(bob.leaderboard(league)) == len(site.admin.leaderboard(league)) == 2
    ann.set_member(league, "bob", member=False)
    assert bob.leagues() == []


def test_files_logs_and_changes_are_for_the_owner(site, tmp_path):
    league, ann, bob = site.league(), site.user("ann"), site.user("bob")
    entrant = site.enter(league, "bot", ann)
    attempts = [
        lambda client: client.download_entrant(entrant.id, tmp_path / "copy"),
        lambda client: client.entrant_log(entrant.id),
        lambda client: client.change_entrant(entrant.id, EntrantChange(retired=True)),
    ]

    for attempt in attempts:
        with pytest.raises(ForbiddenError):
            attempt(bob)
        attempt(ann), attempt(site.admin)
    with pytest.raises(ForbiddenError):
        ann.change_league(league, LeagueChange(paused=True))
    with pytest.raises(ForbiddenError):
        ann.create_token("admin")


def test_a_revoked_token_stops_working_at_once(site):
    token = site.admin.create_token("ann")
    ann = site.client(token.secret)
    assert [listed.id for listed in ann.tokens()] == [token.id]
    with pytest.raises(NotFoundError):
        site.user("bob").revoke_token(token.id)

    ann.revoke_token(token.id)

    with pytest.raises(UnauthorizedError, match="revoked"):
        ann.leagues()


def test_the_admin_token_is_private_stored_hashed_and_replaced_if_revoked(site, tmp_path):
    first = site.token
    site.restart()
    assert site.token == first
    assert stat.S_IMODE((site.settings.data / "admin.token").stat().st_mode) == 0o600
    assert first.encode() not in site.admin.download_backup(tmp_path / "backup.tar").read_bytes()

    site.admin.revoke_token(next(token.id for token in site.admin.tokens() if token.user == "admin"))
    site.restart()

    assert site.token != first
    assert site.admin.me().role == "admin"


def test_the_stand_in_for_a_revoked_given_token_outlasts_restarts(start_site):
    site = start_site(worker_token="sesame")
    site.admin.revoke_token(next(one.id for one in site.admin.tokens() if one.role == "worker"))

    written = set()
    for _ in range(2):
        provide_first_tokens(site.server)
        written.add((site.settings.data / "worker.token").read_text().strip())

    [secret] = written
    assert [site.http_as(one).delete("/workers/1").status_code for one in ("sesame", secret)] == [401, 204]


def test_a_given_admin_token_works_with_a_line_ending_after_it(start_site):
    site = start_site(admin_token="sesame\r\n")

    assert site.client("sesame").me().role == "admin"


def test_imported_names_use_up_no_uploads(start_site, tmp_path):
    site = start_site(uploads_per_day=2)
    ann = site.user("ann")
    (tmp_path / "history").write_text('{"players": ["a", "b"], "ranks": [1, 2]}')
    ann.import_history("old", tmp_path / "history")

    site.enter(site.league(), "bot", ann)

    assert ann.me().uploads_today == 1


def test_the_forks_of_a_leagues_owner_use_up_nobodys_uploads(start_site):
    site = start_site(uploads_per_day=2)
    league, ann = site.league(), site.user("ann")
    site.enter(league, "first", ann)
    site.admin.fork_league(league, LeagueFork(name="forked"))

    site.enter(league, "second", ann)

    assert ann.me().uploads_today == 2


def test_quotas_limit_uploads_and_disk_until_an_admin_raises_them(start_site):
    site = start_site(uploads_per_day=2, disk_mb_per_user=1)
    league, ann = site.league(), site.user("ann")
    site.enter(league, "a", ann, content=bytes(700_000))

    with pytest.raises(TooLargeError, match="quota of 1 MB"):
        ann.add_runtime("big", Upload("big.py", b"#" * 700_000))
    site.enter(league, "b", ann)
    with pytest.raises(TooLargeError, match="quota of 2 uploads"):
        site.enter(league, "c", ann)

    assert site.enter(league, "b", ann).version == 1
    site.admin.set_quotas("ann", Quotas(uploads_per_day=3))
    assert site.enter(league, "c", ann).name == "c"


def test_setting_one_quota_leaves_the_other(site):
    site.user("ann")
    site.admin.set_quotas("ann", Quotas(uploads_per_day=50, disk_mb=500))

    kept = site.admin.set_quotas("ann", Quotas(uploads_per_day=60))
    reset = site.admin.set_quotas("ann", Quotas(disk_mb=None))

    assert (kept.uploads_per_day, kept.disk_mb) == (60, 500)
    assert (reset.uploads_per_day, reset.disk_mb) == (60, site.settings.disk_mb_per_user)


@sqlite_only
def test_an_oversized_request_is_refused_before_its_body_is_sent(start_site):
    site = start_site(max_upload_mb=2)
    league, address = site.league(), httpx.URL(site.url)

    for authorization, status in ((f"Authorization: Bearer {site.token}\r\n", b"413"), ("", b"401")):
        with socket.create_connection((address.host, address.port), timeout=60) as connection:
            head = f"POST /api/v1/leagues/{league}/entrants HTTP/1.1\r\nHost: localhost\r\n{authorization}"
            connection.sendall(f"{head}Content-Length: {10**10}\r\n\r\n".encode())
            assert connection.recv(1000).split()[1] == status

    unsized = site.http.post(
        "/leagues", content=iter([b" " * 2**20] * 3), headers={"Content-Type": "application/json"}
    )
    assert (unsized.status_code, "limit of 2 MB" in unsized.text) == (413, True)
    nested = site.http.post("/leagues", content=b"[" * 100_000, headers={"Content-Type": "application/json"})
    assert nested.is_client_error


@sqlite_only
def test_a_user_sends_more_than_a_megabyte_only_as_a_file(site):
    league, token = site.league(), site.admin.create_token("ann").secret
    ann, large = site.http_as(token), b" " * 2**21

    def status(path, kind):
        return ann.post(path, content=large, headers={"Content-Type": kind}).status_code

    for kind in ("application/json", "application/ld+json", "text/plain", "multipart/form-data; boundary=x"):
        assert status("/leagues", kind) == 413, kind
    assert status(f"/leagues/{league}/entrants", "application/x-www-form-urlencoded") == 413
    assert site.enter(league, "large", site.client(token), content=large).size == len(large)
    assert site.client(token).add_runtime("large", Upload("large.py", large)).version == 1


@sqlite_only
def test_too_many_requests_are_refused_for_that_caller_only(start_site):
    site = start_site(requests_per_minute=5)
    ann, bob = (site.http_as(site.admin.create_token(name).secret) for name in ("ann", "bob"))

    answers = [ann.get("/leagues") for _ in range(12)]

    assert [answer.status_code for answer in answers[:5]] == [200] * 5
    assert any(answer.status_code == 429 and int(answer.headers["Retry-After"]) > 0 for answer in answers)
    assert bob.get("/leagues").is_success
    assert all(site.http.get("/leagues").is_success for _ in range(12))


@sqlite_only
def test_on_loopback_a_foreign_host_or_origin_is_refused(start_site):
    site = start_site(public_url="https://yard.example")
    statuses = {
        "localhost:8000": 200,
        "[::1]": 200,
        "yard.example": 200,
        "other.example": 403,
        "127.0.0.1.example": 403,
    }

    for host, status in statuses.items():
        assert site.http.get("/leagues", headers={"Host": host}).status_code == status
        assert site.http.get("/leagues", headers={"Origin": f"http://{host}"}).status_code == status
    assert site.http.get("/leagues", headers={"Origin": "null"}).status_code == 403
