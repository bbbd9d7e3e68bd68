from fastapi import APIRouter
from sqlalchemy import select

from matchyard_server.dependencies import Db

router = APIRouter(tags=["operations"])


@router.get("/healthz")
def check_health(db: Db) -> dict[str, str]:
    db.execute(select(1))
    return {"status": "ready"}
