"""The pages' styles and scripts, which need no sign-in."""

from importlib.resources import files

from fastapi import APIRouter, Response

from scoreyard.web.auth.middleware import STATIC
from scoreyard.web.errors import NotFoundError

router = APIRouter()

_FILES = {file.name: file for file in (files(__package__) / "static").iterdir()}
_FILES["report.css"] = files("scoreyard.reports.render") / "templates" / "report.css"


@router.get(STATIC + "{name}")
def asset(name: str) -> Response:
    """Serve a stylesheet or a script."""
    if name not in _FILES:
        raise NotFoundError("There is no such file.")
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(_FILES[name].read_bytes(), media_type=kind)
