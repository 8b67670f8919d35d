"""The results have the keys and the types that `reports.results` declares."""

import pytest
from pydantic import ConfigDict, TypeAdapter

import scoreyard
from scoreyard.api.preview import preview_spec
from scoreyard.reports import results
from scoreyard.reports.boards.leaderboards import list_boards
from scoreyard.store.database import open_store


@pytest.fixture
def found(flaky, cli, make_spec, tmp_path):
    cli("leaderboard", "create", "b", "--from", flaky)
    return {
        results.Report: [scoreyard.report(flaky), scoreyard.report(flaky, details=True)],
        results.ItemRecord: list(scoreyard.items(flaky)),
        results.ComparisonResult: [scoreyard.compare(flaky)],
        results.GateResult: [scoreyard.gate(f"{flaky}:good", 50, f"{flaky}:half")],
        results.History: [scoreyard.history("good")],
        results.Leaderboard: [scoreyard.leaderboard("b")],
        results.LeaderboardSummary: list_boards(open_store()),
        results.ExportResult: [scoreyard.export(flaky, tmp_path / "out.csv")],
        results.PreviewRecord: preview_spec(make_spec()),
    }


def test_results_fit_their_types(found):
    for kind, values in found.items():
        adapter = TypeAdapter(list[kind], config=ConfigDict(extra="forbid", strict=True))
        assert values and adapter.validate_python(values) == values
