"""The bundled rubrics: one YAML file each in `scoring/rubrics`."""

from functools import cache
from pathlib import Path

from scoreyard.core.errors import InputError, suggest
from scoreyard.scoring.judging.text import Language
from scoreyard.spec.base import Section, read_yaml, validate

_FOLDER = Path(__file__).parent.parent / "rubrics"


class Rubric(Section):
    """A bundled judge prompt, in each language, with its labels if it has any."""

    type: str
    """The metric that it is written for."""
    summary: str
    prompt: dict[Language, str]
    labels: dict[Language, list[str]] = {}
    """In the same order in each language. The first passes, unless the spec says otherwise."""


def rubric_names() -> list[str]:
    """Return the names of the bundled rubrics."""
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


@cache
def load_rubric(name: str) -> Rubric:
    """Read a bundled rubric. Raise InputError for an unknown name."""
    if name not in rubric_names():
        raise InputError(f"unknown rubric {name!r}. {suggest(name, rubric_names())}")
    return validate(Rubric, read_yaml(_FOLDER / f"{name}.yaml"), name)
