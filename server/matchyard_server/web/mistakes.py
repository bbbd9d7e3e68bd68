"""Says in plain words what is wrong with a form or an address, and which field it is about."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Final, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from matchyard.errors import InvalidInputError, MatchyardError
from matchyard.wire.common import Name, Slug

WHOLE_NUMBER: Final = "must be a whole number"
# By pydantic's type of error, with the values of its context
RULES: Final = {
    "missing": "is needed",
    "string_too_short": "is needed",
    "string_too_long": "can have up to {max_length} characters",
    "too_long": "can be up to {max_length} in number",
    "int_parsing": WHOLE_NUMBER,
    "int_parsing_size": "is too large",
    "int_from_float": WHOLE_NUMBER,
    "bool_parsing": "must be true or false",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than_equal": "must be at most {le:,}",
    "enum": "must be {expected}",
}
PATTERN_RULES: Final = {
    get_args(Slug)[1].pattern: (
        "can have up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or a digit"
    ),
    get_args(Name)[1].pattern: "cannot hold a tab or another control character",
}

Model = TypeVar("Model", bound=BaseModel)


class FieldError(Exception):
    """An error that is shown beside one field of a form."""

    def __init__(self, field: str, error: MatchyardError | str) -> None:
        super().__init__(field)
        self.field = field
        self.error = InvalidInputError(error) if isinstance(error, str) else error


@contextmanager
def blaming(field: str, *kinds: type[MatchyardError]) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise FieldError(field, error) from error


def read_form(model: type[Model], **fields: object) -> Model:
    """Text is trimmed, and a field that was left empty is not given."""
    trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in fields.items()}
    try:
        return model.model_validate({name: value for name, value in trimmed.items() if value != ""})
    except ValidationError as error:
        problem = error.errors()[0]
        raise field_error(str(next(iter(problem["loc"]), "")), problem) from error


def field_error(field: str, problem: Mapping[str, Any]) -> FieldError:
    """From one of pydantic's errors."""
    context = problem.get("ctx", {})
    if problem["type"] == "value_error" and not field:
        reason = str(context["error"]).rstrip(".")
        return FieldError(field, f"{reason[:1].upper()}{reason[1:]}.")
    rule = RULES.get(problem["type"]) or PATTERN_RULES.get(context.get("pattern"), "is not understood")
    return FieldError(field, f"The {field.replace('_', ' ')} {rule.format_map(context)}.")
