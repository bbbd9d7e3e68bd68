"""The forms that upload, change and challenge entrants."""

from typing import Annotated

from fastapi import Form, Response, UploadFile

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, TooLargeError
from matchyard.wire.entrants import Challenge, EntrantChange, EntrantDraft
from matchyard_server.dependencies import PathId
from matchyard_server.entrants import service
from matchyard_server.ladder.challenges import challenge
from matchyard_server.lifecycle.entrants import change_entrant
from matchyard_server.uploads import service as uploads
from matchyard_server.web.mistakes import FieldError, blaming, read_form
from matchyard_server.web.names import entrant_named
from matchyard_server.web.visits import Checkbox, Text, Visiting, page_router, see_other

router = page_router()


@router.post("/leagues/{league_name}/entrants")
def upload(
    league_name: str,
    visit: Visiting,
    file: UploadFile,
    name: Text = "",
    run: Text = "",
    step: Text = "",
    runtime: Text = "",
    tags: Text = "",
    held_out: Checkbox = False,
) -> Response:
    user, league = visit.signed_in(), visit.league(league_name)
    if bool(run.strip()) != bool(step.strip()):
        raise FieldError("run" if step.strip() else "step", "A checkpoint needs both a run and a step.")
    if run.strip() and name.strip():
        raise FieldError(
            "name", "A checkpoint is named after its run and step. Leave out the name, or those."
        )
    draft = read_form(
        EntrantDraft, name=name, run=run, step=step, runtime=runtime, tags=_lines(tags), held_out=held_out
    )
    with (
        blaming("run" if draft.run else "name", ConflictError, InvalidInputError),
        blaming("runtime", NotFoundError, ForbiddenError),
        blaming("file", TooLargeError),
    ):
        entrant = uploads.submit(visit.server, league, user, draft, (file.filename or "", file.file))
    return see_other(f"/entrants/{entrant.id}")


@router.post("/entrants/{entrant_id}")
def change(entrant_id: PathId, visit: Visiting, switches: Annotated[EntrantChange, Form()]) -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        change_entrant(visit.server, db, service.get_entrant(db, entrant_id, user), switches, user)
    return see_other(f"/entrants/{entrant_id}")


@router.post("/entrants/{entrant_id}/details")
def change_details(
    entrant_id: PathId, visit: Visiting, name: Text = "", description: Text = "", tags: Text = ""
) -> Response:
    details = read_form(
        EntrantChange, name=name, description=description.replace("\r\n", "\n"), tags=_lines(tags)
    )
    details.description = details.description or ""  # An emptied box removes it.
    with blaming("name", ConflictError, InvalidInputError):
        change(entrant_id, visit, details)
    return see_other(f"/entrants/{entrant_id}?done=saved")


@router.post("/entrants/{entrant_id}/challenges")
def challenge_opponent(
    entrant_id: PathId, visit: Visiting, opponent: Text = "", rounds: Text = ""
) -> Response:
    user = visit.signed_in()
    league = service.get_entrant(visit.db, entrant_id, user).league
    draft = read_form(Challenge, opponent=opponent, rounds=rounds)
    draft.opponent = entrant_named(visit, league, "opponent", opponent).name
    with blaming("opponent", ConflictError, ForbiddenError, InvalidInputError), visit.server.writing() as db:
        challenge(visit.server, db, service.get_entrant(db, entrant_id, user), draft, user)
    return see_other(f"/entrants/{entrant_id}?done=challenge")


def _lines(text: str) -> list[str]:
    """A tag may hold any separator but a line break."""
    return list(dict.fromkeys(filter(None, map(str.strip, text.split("\n")))))
