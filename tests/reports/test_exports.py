import csv

import pytest
from python_calamine import CalamineWorkbook

import scoreyard
from scoreyard.reports.render.exports import workbook
from scoreyard.reports.render.exports.source import Export
from tests.endpoint import completion

AWKWARD = ["007", "-5", "None", "答案，\n“好”", "<r>x</r>", "a_x0041_", "😀"]
FORMULAS = ["=1+1", "@SUM(A1)", "- one", " +cmd"]


def rows_of(outputs):
    return [
        {"问题": f"q{n}", "答案": output if n % 3 else "other", "output": output, "index": n + 7}
        for n, output in enumerate(outputs)
    ]


def values(run):
    return [(r["output"], r["metrics"]["exact"]["value"]) for r in scoreyard.items(run)]


def sheet(path, name):
    book = CalamineWorkbook.from_path(path)
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python()


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "jsonl", "parquet"])
@pytest.mark.parametrize("several", [False, True])
def test_exports_read_back_with_the_same_scores(held, cli, tmp_path, suffix, several):
    rows = rows_of(AWKWARD + FORMULAS * (suffix != "csv"))
    if several:
        rows[0]["答案"] = ["other", "007"]
    run, path = held(rows=rows), tmp_path / f"结果.{suffix}"
    assert cli("export", run, path).code == 0
    reading = {"sheet": "Items"} if suffix == "xlsx" else {}
    assert values(held(rows=[], path=str(path), **reading)) == values(run)


def test_a_row_holds_only_its_own_models_output(held, tmp_path):
    scoreyard.export(held({"旧": [True], "新": [False]}), path := tmp_path / "out.csv")
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert {row["model"]: row["output"] for row in rows} == {"旧": "a0", "新": "no"}
    assert not {"旧", "新"} & rows[0].keys()


def test_options_read_back(held, tmp_path):
    rows = [{"question": "q", "choices": ["x", "y", "z"], "answer": "y", "output": "y"}]
    metrics = {"exact": {"type": "choice"}}
    scoreyard.export(held(rows=rows, metrics=metrics), path := tmp_path / "out.csv")
    assert values(held(rows=[], path=str(path), metrics=metrics)) == [("y", 1)]


def test_csv_has_a_bom_and_no_formula(held, cli, tmp_path):
    path = tmp_path / "out.csv"
    said = cli("export", held(rows=rows_of(FORMULAS)), path).err
    assert path.read_bytes().startswith(b"\xef\xbb\xbfmodel,")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert [row["output"] for row in csv.DictReader(file)] == [f"'{f}" for f in FORMULAS]
    assert "apostrophe" in said


def test_workbook_loses_nothing_to_excels_limits(held, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 4)
    long, path = "😀" * 20_000 + "end", tmp_path / "out.xlsx"
    written = scoreyard.export(held(rows=rows_of([long, "b", "c", "d"])), path)
    header, *rows = sheet(path, "Items")
    outputs = [row[header.index("output")] for row in rows + sheet(path, "Items 2")[1:]]
    assert outputs[1:] == ["b", "c", "d"]
    assert outputs[0].partition("…")[0] + sheet(path, "Long text")[1][-1] == long
    assert len(written["notes"]) == 2


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_text_is_never_markup(held, cli, tmp_path, suffix):
    nasty = "<script>alert(1)</script>|[x](y)"
    rows = [{"prompt": nasty, "completion": "a", "m": nasty, "category": nasty}]
    path = tmp_path / f"out.{suffix}"
    assert cli("export", held({"m": []}, rows=rows), path, "--language", "zh").code == 0
    text = path.read_text("utf-8")
    assert "<script" not in text and "&lt;script" in text
    assert "<svg" in text and "置信区间" in text if suffix == "html" else r"\|\[x\]" in text


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "jsonl", "parquet"])
def test_a_failed_call_reads_back_as_unscored(flaky, cli, tmp_path, suffix):
    before = [item["output"] is None for item in cli("items", "latest", "--json").lines]
    assert any(before) and cli("export", "latest", path := tmp_path / f"out.{suffix}").code == 0
    assert cli("run", "--dataset", path, "--metric", "number").code == 1
    assert [item["status"] == "failed" for item in cli("items", "latest", "--json").lines] == before


def test_an_interrupted_export_leaves_the_old_file(held, cli, tmp_path, monkeypatch):
    def full_disk(self):
        yield [None] * len(self.columns)
        raise OSError(28, "No space left on device")

    run, folder = held({"m": [1]}), tmp_path / "out"
    assert cli("export", run, folder / "old.jsonl").code == 2
    folder.mkdir()
    (folder / "old.jsonl").write_text("old")
    assert cli("export", run, folder / "old.pdf").code == 2
    monkeypatch.setattr(Export, "rows", full_disk)
    assert "No space left" in cli("export", run, folder / "old.jsonl").err
    assert [path.read_text() for path in folder.iterdir()] == ["old"]


def test_tool_calls_read_back(cli, held, make_spec, endpoint, tmp_path):
    async def behave(body, request):
        call = {"function": {"name": "add", "arguments": '{"x": 1}'}}
        return completion(None, tool_calls=[call])

    endpoint.behave = behave
    tools = [{"name": "add", "parameters": {"type": "object", "properties": {"x": {}}}}]
    rows = [
        {"prompt": "q", "tools": tools, "completion": [{"name": "add", "arguments": {"x": x}}]}
        for x in (1, 2)
    ]
    metrics = {"exact": {"type": "tool_call"}}
    cli("run", make_spec(rows, metrics))
    scoreyard.export("latest", path := tmp_path / "out.csv")
    again = held(rows=[], path=str(path), metrics=metrics)
    assert [value for _, value in values(again)] == [1, 0]
