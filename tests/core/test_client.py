import json
import os

import httpx
import pytest
from platformdirs import user_state_path

from matchyard.client import Client
from matchyard.client.connection import UnreachableError
from matchyard.client.discovery import NoServerError, announced, find_server
from matchyard.errors import InvalidInputError, MachineError, NotFoundError
from matchyard.wire.leagues import LeagueDraft

LOCAL = "http://127.0.0.1:1234"


def scripted(*answers):
    """A client whose requests get these answers or errors in turn, and the list of those requests."""
    requests, script = [], iter(answers)

    def answer(request):
        requests.append(request)
        if isinstance(step := next(script), Exception):
            raise step
        return step

    return Client(LOCAL, "token", http=httpx.Client(transport=httpx.MockTransport(answer))), requests


def test_the_local_server_is_found_and_its_token_goes_nowhere_else(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (tmp_path / "admin.token").write_text("secret\n")

    with announced(LOCAL, tmp_path / "admin.token"):
        assert find_server() == find_server(f"{LOCAL}/") == (LOCAL, "secret")
        assert find_server("http://127.0.0.1:4321") == ("http://127.0.0.1:4321", None)
        monkeypatch.setenv("MATCHYARD_TOKEN", "mine")
        assert find_server() == (LOCAL, "mine")

    with pytest.raises(NoServerError, match="matchyard up"):
        find_server()


def test_the_record_of_a_killed_server_is_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    records = user_state_path("matchyard") / "servers"
    records.mkdir(parents=True)
    (records / "1.json").write_text(json.dumps({"url": LOCAL, "token_file": "gone"}))

    with pytest.raises(NoServerError):
        find_server()


def test_a_read_is_tried_again_through_an_outage():
    client, requests = scripted(
        httpx.ReadError("reset"), httpx.Response(503), httpx.Response(429), httpx.Response(200, json=[])
    )

    assert client.leaderboard("spring") == []
    assert len(requests) == 4


def test_a_write_that_may_have_arrived_is_not_sent_twice():
    client, requests = scripted(httpx.ConnectError("refused"), httpx.ReadError("reset"))

    with pytest.raises(UnreachableError, match="reset"):
        client.create_league(LeagueDraft(name="spring"))

    assert len(requests) == 2


def test_a_refusal_becomes_the_error_that_the_server_raised():
    client, _ = scripted(httpx.Response(404, json={"detail": "There is no league."}))

    with pytest.raises(NotFoundError, match="There is no league"):
        client.league("spring")


def test_an_answer_from_something_else_is_named_as_such():
    client, _ = scripted(httpx.Response(200, text="<html>"))

    with pytest.raises(MachineError, match="Is it a Matchyard server"):
        client.league("spring")


def test_a_damaged_download_leaves_no_file(tmp_path):
    client, _ = scripted(httpx.Response(200, content=b"other bytes"))

    with pytest.raises(MachineError, match="damaged"):
        client.download_artifact("0" * 64, tmp_path / "bot")

    assert not any(tmp_path.iterdir())


def test_a_download_follows_a_link_and_never_replaces_a_pipe(tmp_path):
    client, _ = scripted(httpx.Response(200, content=b"weights"))
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("new/folder/file")

    client.download_entrant(1, tmp_path / "link")
    with pytest.raises(InvalidInputError, match="not a plain file"):
        client.download_entrant(1, tmp_path / "pipe")

    assert (tmp_path / "new/folder/file").read_bytes() == b"weights"
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(("url", "token"), [("localhost:8000", "a"), ("http://[", "a"), (LOCAL, "a\nb")])
def test_a_malformed_url_or_token_is_refused(url, token):
    with pytest.raises(InvalidInputError):
        Client(url, token)


@pytest.mark.parametrize(
    ("patience_s", "status", "tries"), [(0, 503, 1), (0, 429, 1), (10, 500, 1), (0.01, 429, 3)]
)
def test_only_a_patient_client_waits_and_for_a_rate_limit_beyond_its_patience(patience_s, status, tries):
    client, requests = scripted(httpx.Response(status), httpx.Response(status), httpx.Response(500))
    client.patience_s = patience_s

    with pytest.raises(MachineError):
        client.league("spring")

    assert len(requests) == tries
