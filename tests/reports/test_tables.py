"""Typed cells, and the same tables in every interface and language."""

import re

import openpyxl
import pytest

import scoreyard
from scoreyard.core.translation import Translatable, translate
from scoreyard.reports.render import board_tables, comparison_tables, report_tables, tables
from scoreyard.reports.render.tables import CountCell, Table, TextCell
from scoreyard.store.database import open_store
from scoreyard.store.runs import find_run, update_run
from tests.support import write_jsonl


@pytest.mark.parametrize(
    ("cell", "text", "excel"),
    [
        (CountCell(12345), "12,345", "#,##0"),
        (tables.ShareCell(0.4567), "45.7%", "0.0%"),
        (tables.MoneyCell(0.01234), "0.0123", "0.0000"),
        (tables.MoneyCell(1234.5), "1,234.50", "#,##0.00"),
        (tables.SecondsCell(1.5), "1.50 s", '0.00" s"'),
        (tables.NumberCell(0.25, "g"), "0.25", "General"),
        (tables.ScoreCell({"score": 66.66, "complete": False}), "66.7*", '0.0"*"'),
        (tables.ScoreCell({"score": None, "complete": False}), "-", '0.0"*"'),
        (tables.PValueCell(1e-9), "<0.001", "0.000"),
    ],
)
def test_a_number_knows_how_it_is_shown(cell, text, excel):
    assert (cell.text(), cell.excel_format()) == (text, excel)


def test_columns_align_by_type_and_only_our_own_words_are_translated():
    table = Table(
        [
            {"Model": TextCell("Score"), "Failed": None, TextCell("Model"): CountCell(1)},
            {"Model": TextCell(Translatable("(all)")), "Rank range": tables.IntervalCell(None)},
        ]
    )
    assert [column.numeric for column in table.columns] == [False, True]
    assert table.texts("zh") == [["模型", "Model"], ["Score", "1"], ["（合计）", ""]]


def test_datasets_named_like_headings_keep_their_own_columns(cli, make_spec, tmp_path):
    for name, output in (("Score", "1"), ("Run", "2")):
        write_jsonl(tmp_path / f"{name}.jsonl", [{"prompt": "q", "answer": "1", "output": output}])
    metrics = {"(all)": {"type": "number"}}
    datasets = {name: {"path": f"{name}.jsonl", "metrics": metrics} for name in ("Score", "Run")}
    run = cli("run", make_spec(models={}, datasets=datasets), "--json").json["run"]
    cli("leaderboard", "create", "b", "--from", run)
    header, row = board_tables.leaderboard_table(scoreyard.leaderboard("b")).texts("zh")
    found = dict(zip(header, row, strict=True))
    assert [found[name] for name in ("得分", "Score", "Run", "评测")] == [
        "50.0",
        "100.0",
        "0.0",
        run,
    ]
    scoreyard.export(run, path := tmp_path / "report.html", language="zh")
    assert ">(all)<" in path.read_text() and "合计" not in path.read_text()


def test_a_summary_sheet_holds_numbers_and_keeps_names_as_text(held, tmp_path):
    scoreyard.export(held({"007": [1, 0, 0]}), path := tmp_path / "out.xlsx", language="zh")
    header, row = list(openpyxl.load_workbook(path)["Summary"].iter_rows())[2:4]
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert cells["模型"].value == "007"
    assert (cells["得分"].value, cells["得分"].number_format) == (pytest.approx(100 / 3), "0.0")


def test_headings_titles_and_notes_come_in_chinese(flaky, cli, tmp_path):
    cli("leaderboard", "create", "b", "--from", flaky)
    report, [pair] = scoreyard.report(flaky), scoreyard.compare(flaky)["pairs"]
    shown = [
        *report_tables.all_tables(report),
        board_tables.leaderboard_table(scoreyard.leaderboard("b")),
        board_tables.history_table(scoreyard.history("good")["lines"][0]["points"]),
        comparison_tables.pair_table(pair),
        comparison_tables.pairs_table([pair]),
    ]
    texts = [*report_tables.notes(report), *comparison_tables.conclusion(pair)]
    texts += [text for table in shown for text in (table.title, *table.notes) if text]
    chinese = [translate(text, "zh") for text in texts]
    chinese += [heading for table in shown for heading in table.texts("zh")[0]]
    assert [text for text in chinese if not re.search("[\u4e00-\u9fff]", text)] == []
    scoreyard.export(flaky, path := tmp_path / "report.md", language="zh")
    assert "| 排名 | 模型 |" in path.read_text() and "7 条失败（good）" in path.read_text()


def test_why_a_run_stopped_comes_in_chinese(held):
    store = open_store()
    run = find_run(store, held({"m": [1]}))
    update_run(store, run, status="stopped", message="m: every call fails: {odd}")
    [line] = scoreyard.history("m")["lines"]
    [note] = board_tables.history_table(line["points"], "zh").notes
    assert translate(note, "zh") == f"评测 {run.id}：m：每次调用都失败：{{odd}}"


def test_the_differences_between_runs_come_in_chinese(held):
    old = held({"m": [1, 0]}, metrics={"Model": {"type": "match"}, "exact": {"type": "match"}})
    new = held({"m": [1, 0, 1]}, metrics={"exact": {"type": "match"}})
    with pytest.raises(scoreyard.InputError) as refusal:
        scoreyard.compare(old, new)
    assert refusal.value.code == "not_comparable"
    assert "\n  - 缺少指标 faq.Model\n  - 数据集 faq 有 3 道题" in translate(
        refusal.value.message, "zh"
    )
    assert "--shared" in str(refusal.value)
    assert "--shared" not in translate(refusal.value.message, "en")
    [note] = scoreyard.compare(old, new, shared=True)["notes"]
    assert type(note) is str and "the metric faq.Model is missing" in note
    assert "缺少指标" in scoreyard.compare(old, new, shared=True, language="zh")["notes"][0]
