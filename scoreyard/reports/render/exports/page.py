"""The report as one HTML file that loads nothing."""

from typing import BinaryIO

from scoreyard.reports.render.exports.source import Export
from scoreyard.reports.render.html import environment


def write(export: Export, file: BinaryIO) -> None:
    """Write the report with its charts and examples."""
    template = environment(export.language).get_template("report.html")
    template.stream(report=export.report(details=True)).dump(file, "utf-8")
