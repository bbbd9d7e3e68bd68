"""The workers, the queue and the disk."""

from fastapi import Response

from matchyard_server.web.visits import Visiting, page_router
from matchyard_server.worker_api.status import server_status

router = page_router()


@router.get("/status")
def status_page(visit: Visiting) -> Response:
    return visit.render("status.html", status=server_status(visit.server, visit.db, visit.user))
