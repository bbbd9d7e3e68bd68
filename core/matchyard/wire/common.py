"""The types that every part of the API shares."""

from typing import Annotated, Final, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

API_PREFIX: Final = "/api/v1"
MAX_NAME_LENGTH: Final = 200
MAX_ID: Final = 2**53
MAX_PAGE_SIZE: Final = 1000
MAX_WAIT_S: Final = 30.0

Item = TypeVar("Item")

# Leagues, runtimes and users appear in URLs. Entrants and runs may be called anything printable.
Slug = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
Name = Annotated[
    str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f\x7f]+$")
]
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Id = Annotated[int, Field(ge=0, le=MAX_ID)]


class Draft(BaseModel):
    """What a client sends. A misspelt name is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class View(BaseModel):
    """What the server answers. It can be read from a database row."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)


class StoredFile(View):
    sha256: str
    size: int


class Page(View, Generic[Item]):
    items: list[Item]
    next: int | None = Field(None, description="Pass it as `cursor` for the next page; null on the last")


class Refusal(View):
    detail: str = Field(description="The cause and, where there is one, the remedy")
