"""The templates, and how they spell numbers, times and addresses."""

import re
from datetime import datetime
from typing import Final
from urllib.parse import quote, urlencode

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from matchyard.viewer import page as viewer
from matchyard_server.accounts.service import owns
from matchyard_server.db import now
from matchyard_server.web.charts import finding_tone, unwanted_style_ids

UNKNOWN: Final = "\N{EN DASH}"
BRIEF_LENGTH: Final = 32
TIME_UNITS: Final = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def signed(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{round(value):+,}".replace("-", "\N{MINUS SIGN}") if round(value) else "0"


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{round(value):,}"


def counted(count: int, one: str, several: str = "") -> str:
    return f"{number(count)} {one if count == 1 else several or f'{one}s'}"


def figure(value: object) -> str:
    """A score or a fact: whole numbers lose their point."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def percent(share: float | None) -> str:
    """Never rounds a few to none, or nearly all to all."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def megabytes(size: float) -> str:
    return f"{size / 1024:,.1f} GB" if size >= 1024 else f"{size:,.1f} MB"


def sentence(text: str) -> Markup:
    """A message written for a terminal, with its `commands` set as code and each ± kept with its figures."""
    unbroken = text.replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(unbroken))))


def brief(name: str) -> Markup:
    """For a narrow column. It may wrap, and a long one loses its middle, since a step is at its end."""
    half = BRIEF_LENGTH // 2
    shown = name if len(name) <= BRIEF_LENGTH else f"{name[: half - 1]}\N{HORIZONTAL ELLIPSIS}{name[-half:]}"
    return Markup("<wbr>").join(re.split(r"(?=@)|(?<=[:_/,])", shown))


def ago(moment: datetime | None) -> str:
    if moment is None:
        return UNKNOWN
    seconds = (now() - moment).total_seconds()
    return next(
        (f"{seconds // size:.0f} {unit} ago" for unit, size in TIME_UNITS if seconds >= size), "just now"
    )


def url(path: str, /, **query: object) -> str:
    """Parameters that are None or empty are left out."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, quote_via=quote)}" if given else path


@pass_context
def here(context: Context, **changes: object) -> str:
    """This page's address, with some parameters changed."""
    request = context["request"]
    return url(request.url.path, **{**request.query_params, "done": None, **changes})


@pass_context
def sign_in(context: Context) -> str:
    """The address of the sign-in form, which then leads back here."""
    request = context["request"]
    comes_back = request.method == "GET" and request.url.path != "/sign-in"
    return url("/sign-in", then=here(context) if comes_back else None)


TEMPLATES: Final = Environment(
    loader=ChoiceLoader([PackageLoader("matchyard_server.web"), FileSystemLoader(viewer.TEMPLATES)]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
FILTERS: Final = (signed, number, counted, figure, percent, megabytes, sentence, brief, ago)
FUNCTIONS: Final = (url, here, sign_in, owns, finding_tone, unwanted_style_ids, zip)
TEMPLATES.filters.update({function.__name__: function for function in FILTERS})
TEMPLATES.globals.update({function.__name__: function for function in FUNCTIONS})
