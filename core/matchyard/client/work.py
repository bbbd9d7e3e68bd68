"""The calls that workers make, and those that look after a server."""

from pathlib import Path

from matchyard.client.connection import Connection
from matchyard.wire.work import (
    Claim,
    Departure,
    Heartbeat,
    HeartbeatReply,
    Job,
    Receipt,
    Registration,
    Report,
    ServerStatus,
    Voided,
    WorkerDraft,
)


class WorkCalls(Connection):
    def register_worker(self, draft: WorkerDraft) -> Registration:
        return self.call(Registration, "POST", "/workers", body=draft, repeatable=True)

    def claim_job(self, worker_id: int, reporting: int | None = None) -> Job | None:
        """The most urgent job for this worker's machine.

        A worker that holds a job gets that one again, unless it is still `reporting` it.
        """
        path, params = f"/workers/{worker_id}/claim", {"reporting": reporting}
        return self.call(Claim, "POST", path, params=params, repeatable=True).job

    def heartbeat(self, worker_id: int, beat: Heartbeat) -> HeartbeatReply:
        return self.call(
            HeartbeatReply, "POST", f"/workers/{worker_id}/heartbeat", body=beat, repeatable=True
        )

    def report_job(self, job_id: int, report: Report) -> Receipt:
        return self.call(Receipt, "POST", f"/jobs/{job_id}/report", body=report, repeatable=True)

    def leave(self, worker_id: int) -> None:
        """Stop getting work, and hand back the job in hand without blame."""
        self.send("DELETE", f"/workers/{worker_id}")

    def report_departure(self, departure: Departure) -> None:
        """Say that a worker's process has ended, so that its job is sent again at once."""
        self.send("POST", "/departures", body=departure, repeatable=True)

    def download_artifact(self, sha256: str, target: Path) -> Path:
        return self.download(f"/artifacts/{sha256}", target, sha256)

    def status(self) -> ServerStatus:
        return self.call(ServerStatus, "GET", "/status")

    def download_backup(self, target: Path) -> Path:
        return self.download("/backup", target)

    def void_worker(self, worker_id: int) -> Voided:
        """Take a worker's matches out of the ratings, and have them played again."""
        return self.call(Voided, "POST", f"/workers/{worker_id}/void", repeatable=True)
