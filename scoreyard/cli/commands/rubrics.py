"""`scoreyard rubrics`: the bundled rubrics, to read, copy and edit."""

import textwrap
from typing import Annotated

import typer


def rubrics(
    name: Annotated[str | None, typer.Argument(help="One rubric. By default, all.")] = None,
    language: Annotated[str, typer.Option("--language", "-l", help="en or zh.")] = "en",
) -> None:
    """Print the bundled rubrics as metrics, ready to paste into a spec and edit."""
    from scoreyard.core.errors import InputError, suggest
    from scoreyard.scoring.judging.rubrics import load_rubric, rubric_names
    from scoreyard.scoring.registry import metric_class

    for each in [name] if name else rubric_names():
        rubric = load_rubric(each)
        chosen = next((known for known in rubric.prompt if known == language), None)
        if chosen is None:
            raise InputError(f"no rubric is in {language!r}. {suggest(language, rubric.prompt)}")
        lines = [f"# {rubric.summary}", f"{each}:", f"  type: {rubric.type}"]
        if metric_class(rubric.type).pairwise:
            lines.append("  baseline: MODEL_OR_COLUMN")
        if rubric.labels:
            passing, *failing = rubric.labels[chosen]
            lines.append(f"  labels: {{pass: [{passing}], fail: [{', '.join(failing)}]}}")
            # Judges sometimes answer in the other language.
            others = [names for known, names in rubric.labels.items() if known != chosen]
            words = zip(rubric.labels[chosen], *others, strict=True)
            aliases = ", ".join(f"{label}: [{', '.join(rest)}]" for label, *rest in words)
            lines.append(f"  aliases: {{{aliases}}}")
        lines += ["  prompt: |", textwrap.indent(rubric.prompt[chosen], "    ")]
        typer.echo("\n".join(lines))
