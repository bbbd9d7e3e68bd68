import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import from_url

from matchyard.broker import celery_app, check_broker, embedded_broker_url, send_task
from matchyard.errors import InvalidInputError, MachineError
from matchyard.folder_transport import FolderQueue
from matchyard_workers.broker_address import broker_addresses, reachable_broker

from tests.redis_server import Redis
from tests.support import free_port, need_program, wait_until


def test_of_several_consumers_exactly_one_gets_each_message_whole(tmp_path):
    texts = [f"{number:04}" + "x" * 5000 for number in range(300)]
    sent = threading.Event()

    def consume():
        queue, taken = FolderQueue(tmp_path), []
        while not sent.wait(0.001):
            taken += iter(queue.take, None)
        return [*taken, *iter(queue.take, None)]

    with ThreadPoolExecutor(4) as threads:
        consumers = [threads.submit(consume) for _ in range(4)]
        producer = FolderQueue(tmp_path)
        for text in texts:
            producer.put(text)
        sent.set()

    assert sorted(text for consumer in consumers for text in consumer.result()) == texts
    assert [path.name for path in tmp_path.iterdir()] == ["bell"]


def test_a_sleeping_consumer_is_woken_by_a_task_and_does_not_poll(tmp_path, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}")  # Another project's
    (tmp_path / "odd; name #1").mkdir()
    url, looks = embedded_broker_url(tmp_path / "odd; name #1"), []
    take = FolderQueue.take
    monkeypatch.setattr(FolderQueue, "take", lambda queue: looks.append(1) or take(queue))
    threading.Timer(0.5, send_task, (celery_app(url), "ring", "a/queue")).start()

    with celery_app(url).connection_for_read() as connection, connection.SimpleQueue("a/queue") as queue:
        started = time.monotonic()
        message = queue.get(timeout=200)

    assert message.headers["task"] == "ring"
    assert time.monotonic() - started < 100
    assert len(looks) <= 3


def test_a_broker_that_is_down_or_unknown_is_named():
    url = f"redis://127.0.0.1:{free_port()}"

    with pytest.raises(MachineError, match="does not answer"):
        check_broker(url)
    with pytest.raises(MachineError, match="did not take"):
        send_task(celery_app(url), "ring", "queue")
    with pytest.raises(InvalidInputError, match="redis://"):
        celery_app("amqp://127.0.0.1")


def test_the_password_goes_only_to_a_redis_whose_certificate_is_trusted_and_bears_its_name(tmp_path):
    certificate, key, port = tmp_path / "certificate", tmp_path / "key", free_port()
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=yard -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [need_program("openssl"), *request.split(), "-out", certificate, "-keyout", key], check=True
    )
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key]
    trusting = f"?ssl_ca_certs={certificate}"

    with Redis(more=[*tls, "--tls-auth-clients", "no"]) as redis, from_url(redis.url) as client:
        client.config_resetstat()
        for address in (f"127.0.0.1:{port}", f"localhost:{port}{trusting}"):
            with pytest.raises(MachineError, match=r"certificate verify failed.*ssl_ca_certs"):
                check_broker(f"rediss://:sesame@{address}")
            with pytest.raises(MachineError, match="certificate verify failed"):
                send_task(celery_app(f"rediss://:sesame@{address}"), "ring", "queue")
        assert not {"cmdstat_auth", "cmdstat_hello"} & client.info("commandstats").keys()

        send_task(celery_app(f"rediss://:sesame@127.0.0.1:{port}/1{trusting}"), "ring", "queue")
        assert "db1" in client.info("keyspace")


@pytest.mark.parametrize(
    ("broker", "server", "expected"),
    [
        ("redis://:pw@localhost:7/1", "http://127.0.0.1:8000", ["redis://:pw@localhost:7/1"]),
        ("redis://:pw@localhost:7/1", "http://yard.test:8000", ["redis://:pw@yard.test:7/1"]),
        ("redis://redis", "http://[fd00::1]", ["redis://redis", "redis://[fd00::1]"]),
        ("rediss://queue.test:7", "https://yard.test", ["rediss://queue.test:7"]),
    ],
)
def test_a_broker_beside_the_server_is_looked_for_at_the_servers_address(broker, server, expected):
    assert broker_addresses(broker, server) == expected


def test_another_machine_is_told_that_it_needs_redis(tmp_path):
    with pytest.raises(InvalidInputError, match="--broker redis"):
        reachable_broker(embedded_broker_url(tmp_path / "elsewhere"), "http://127.0.0.1")


def test_a_worker_goes_on_after_redis_died_while_it_was_busy(tmp_path):
    script = """
import sys
from matchyard.broker import celery_app, consume
consume(celery_app(sys.argv[1]), "q", "wait", lambda: (print("busy", flush=True), sys.stdin.readline()))
"""
    log = tmp_path / "log"
    with Redis() as redis, log.open("w") as output:
        command = [sys.executable, "-c", script, redis.url]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL
        ) as worker:
            try:
                send_task(celery_app(redis.url), "wait", "q")
                wait_until(lambda: log.read_text())
                redis.process.kill()
                redis.process.wait()
                worker.stdin.close()  # The task ends, and finds no Redis to acknowledge it to.
                time.sleep(1)

                redis.start()
                send_task(celery_app(redis.url), "wait", "q")

                assert wait_until(lambda: log.read_text().count("busy") == 2)
            finally:
                worker.kill()
