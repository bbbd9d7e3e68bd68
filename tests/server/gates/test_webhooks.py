import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from matchyard.errors import ForbiddenError, InvalidInputError
from matchyard.wire.webhooks import WebhookDraft
from matchyard_server.webhooks import delivery

from tests.server.conftest import sqlite_only
from tests.support import run_matchyard, wait_until


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Recorder)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status = 204
        self.requests = []

    def messages(self, secret):
        return [Webhook(secret).verify(body, headers) for headers, body in self.requests]


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        status = self.server.status
        self.server.requests.append(
            (dict(self.headers), self.rfile.read(int(self.headers["content-length"])))
        )
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def test_each_event_arrives_signed(house, receiver):
    hook = house.admin.add_webhook(WebhookDraft(url=receiver.url))
    house.fix_winners({("paper", "rock"), ("scissors", "paper"), ("rock", "scissors")})

    house.place(rock=0, paper=0, scissors=0)
    gate = house.gate("copy", content=b"rock", against="rock")

    def all_kinds():
        by_type = {message["type"]: message["data"] for message in receiver.messages(hook.secret)}
        return len(by_type) == 3 and by_type

    data = house.worker.work_until(all_kinds)
    assert (data["gate.ended"]["id"], data["gate.ended"]["state"]) == (gate.id, "passed")
    assert data["entrant.placed"]["sigma"] > 0
    assert (data["finding.raised"]["league"], data["finding.raised"]["kind"]) == (house.league, "cycle")
    with pytest.raises(WebhookVerificationError):
        receiver.messages("whsec_" + "A" * 44)


def test_a_placing_with_no_loss_is_told_in_strict_json(house, receiver):
    house.admin.add_webhook(WebhookDraft(url=receiver.url))

    house.fix_winners({("a", "b")})
    house.place(a=0, b=0)

    _, body = wait_until(lambda: receiver.requests)[0]
    assert json.loads(body, parse_constant=pytest.fail)["data"]["name"] in ("a", "b")


def test_a_refused_message_is_sent_again_after_a_restart_under_the_same_id(house, receiver):
    receiver.status = 500
    hook = house.admin.add_webhook(WebhookDraft(url=receiver.url, events=["gate.ended"]))
    house.gate("first")
    assert "500" in wait_until(lambda: house.admin.webhooks()[0].problem)

    house.site.restart()
    receiver.status = 200

    wait_until(lambda: not house.site.admin.webhooks()[0].waiting)
    assert len(receiver.messages(hook.secret)) >= 2
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 1
    assert house.site.admin.webhooks()[0].problem is None


def test_a_redirection_is_not_followed_and_the_message_is_given_up_in_the_end(house, receiver, monkeypatch):
    monkeypatch.setattr(delivery, "PAUSES_S", (0, 0))
    receiver.status = 307
    house.admin.add_webhook(WebhookDraft(url=receiver.url, events=["gate.ended"]))

    house.gate("first")

    wait_until(lambda: house.admin.webhooks()[0].dropped)
    assert len(receiver.requests) == 3


def test_a_webhook_hears_only_of_its_own_league(house, receiver):
    other = house.site.league("other")
    house.admin.add_webhook(WebhookDraft(url=receiver.url, league=other))

    house.gate("first")

    assert not house.admin.webhooks()[0].waiting
    assert not receiver.requests


def test_only_an_admin_adds_webhooks_and_only_for_http(site, receiver):
    with pytest.raises(ForbiddenError):
        site.user("ada").add_webhook(WebhookDraft(url=receiver.url))
    with pytest.raises(InvalidInputError, match="http"):
        site.admin.send("POST", "/webhooks", json={"url": "ftp://127.0.0.1/hook"})


@sqlite_only
def test_the_commands_add_list_and_remove(site, receiver):
    secret = run_matchyard("webhook", "add", receiver.url, "--event", "gate.ended", env=site.env).stdout
    listing = run_matchyard("webhook", "list", env=site.env).stdout
    run_matchyard("webhook", "remove", 1, env=site.env)

    assert secret.startswith("whsec_")
    assert receiver.url in listing
    assert secret.strip() not in listing
    assert site.admin.webhooks() == []
