from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile, status
from sqlalchemy import select

from matchyard.wire.accounts import Quotas, Role, UserView
from matchyard.wire.common import Page, Slug, StoredFile
from matchyard.wire.entrants import EntrantDraft, EntrantView, RuntimeView
from matchyard_server.accounts.dependencies import Admin, SignedIn
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import find_user
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.dependencies import DEFAULT_PAGE_SIZE, App, Cursor, Db, Limit, page_of
from matchyard_server.entrants.models import IS_GATES_RUNTIME, Runtime
from matchyard_server.entrants.service import entrant_view
from matchyard_server.leagues.dependencies import VisibleLeague
from matchyard_server.uploads import service
from matchyard_server.uploads.quotas import user_view

router = APIRouter(tags=["uploads"])


class EntrantForm(EntrantDraft):
    file: UploadFile | None = None


@router.post("/leagues/{league}/entrants", status_code=status.HTTP_201_CREATED)
def submit(
    form: Annotated[EntrantForm, Form(media_type="multipart/form-data")],
    server: App,
    user: SignedIn,
    found: VisibleLeague,
) -> EntrantView:
    """Upload a bot or a checkpoint. Sending the same one again changes nothing."""
    upload = (form.file.filename or "", form.file.file) if form.file else None
    return entrant_view(service.submit(server, found, user, form, upload), user)


@router.post("/runtimes", status_code=status.HTTP_201_CREATED)
def add_runtime(
    name: Annotated[Slug, Form()],
    file: UploadFile,
    server: App,
    user: SignedIn,
    python: Annotated[str | None, Form(max_length=4096)] = None,
) -> RuntimeView:
    """Add a version of what plays files of weights. Only an admin may name its `python`."""
    runtime = service.add_runtime(server, name, user, (file.filename or "", file.file), python)
    return _runtime_view(user, runtime)


@router.get("/runtimes")
def list_runtimes(
    db: Db, user: SignedIn, cursor: Cursor = None, limit: Limit = DEFAULT_PAGE_SIZE
) -> Page[RuntimeView]:
    """Every version of each, oldest first. It needs a token."""
    named = select(Runtime).where(~IS_GATES_RUNTIME)
    return page_of(db, named, Runtime.id, partial(_runtime_view, user), cursor, limit)


@router.post("/artifacts", status_code=status.HTTP_201_CREATED)
def upload_referee_files(file: UploadFile, server: App, _admin: Admin) -> StoredFile:
    """For admins: store the archive of an external referee, or a library game's own files."""
    with server.part(ArtifactStore).receiving(file.file) as received:
        received.keep()
    return StoredFile(sha256=received.sha256, size=received.size)


@router.get("/me")
def show_caller(server: App, db: Db, user: SignedIn) -> UserView:
    """The token's user, with their quotas and what they have used."""
    return user_view(db, server.settings, user)


@router.put("/users/{name}/quotas")
def set_quotas(name: str, quotas: Quotas, server: App, _admin: Admin) -> UserView:
    """For admins. A quota that is left out stays, and null gives it the server's default."""
    with server.writing() as db:
        user = find_user(db, name)
        for quota, limit in quotas.model_dump(exclude_unset=True).items():
            setattr(user, quota, limit)
        return user_view(db, server.settings, user)


def _runtime_view(user: User, runtime: Runtime) -> RuntimeView:
    stored = {name: getattr(runtime, name) for name in RuntimeView.model_fields}
    python = runtime.python if user.role == Role.ADMIN else None
    return RuntimeView.model_validate(stored | {"owner": runtime.owner.name, "python": python})
