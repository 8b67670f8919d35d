"""However a table is saved, it gives the same items or a message that names the cause."""

import datetime
import gzip
import json
import zipfile
from decimal import Decimal

import msgspec
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoreyard.core.errors import InputError
from tests.data.support import (
    as_csv,
    items_of,
    pairs_of,
    refusal,
    rows_of,
    write,
    write_parquet,
    write_xlsx,
)
from tests.support import write_jsonl

HEADER = ["Prompt", "Completion"]
BODY = [
    ["六乘七，等於幾？", 42],
    ['He said "Bond, James"', "007"],
    ["two\nlines; a\ttab", "None"],
    ["    indented", "NA"],
    ["zero", 0],
]
TABLE = [HEADER, *BODY]
EXPECTED = [(prompt, str(answer)) for prompt, answer in BODY]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in BODY]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in OBJECTS)

SAVINGS = {
    "plain.csv": as_csv(TABLE),
    "UPPER.CSV": as_csv(TABLE),
    "tabs.tsv": as_csv(TABLE, delimiter="\t"),
    "tabs.csv": as_csv(TABLE, delimiter="\t"),
    "semicolons.csv": as_csv(TABLE, delimiter=";"),
    "bars.csv": as_csv(TABLE, delimiter="|"),
    "hinted.csv": "sep=;\r\n" + as_csv(TABLE, delimiter=";"),
    "windows.csv": as_csv(TABLE, lineterminator="\n").replace("\n", "\r\n"),
    "old-mac.csv": as_csv(TABLE, lineterminator="\n").replace("\n", "\r"),
    "titled.csv": as_csv([["问题"], ["Made by", "Li"], [], *TABLE]),
    "gaps.csv": as_csv([["", ""], HEADER, [], *BODY, [" ", ""], []]),
    "padded.csv": as_csv([[" prompt ", "COMPLETION\u3000"], *BODY]),
    "indexed.csv": as_csv([["", *HEADER], *([n, *row] for n, row in enumerate(BODY))]),
    "trailing.csv": as_csv([[*row, ""] for row in TABLE]),
    "joined.csv": as_csv(TABLE[:3]) + "\ufeff" + as_csv([HEADER, *TABLE[3:]]),
    "packed.csv.gz": gzip.compress(as_csv(TABLE).encode("gbk")),
    "lines.jsonl": LINES,
    "spaced.jsonl": "\ufeff\n " + LINES.replace("}\n", "}\r\n\r\n"),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "list.jsonl": json.dumps(OBJECTS, indent=2),
    "lines.json": LINES,
    "list.json": json.dumps(OBJECTS),
    "wrapped.json": json.dumps({"version": 1.5, "tags": ["a"], "data": OBJECTS}, indent=1),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_every_saving_gives_the_same_items(tmp_path, name):
    assert pairs_of(write(tmp_path / name, SAVINGS[name])) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "gbk", "big5"])
@pytest.mark.parametrize("name", ["plain.csv", "lines.jsonl", "lines.json"])
def test_encodings(tmp_path, name, encoding):
    assert pairs_of(write(tmp_path / name, SAVINGS[name], encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("gbk", ("Capital of China?", "北京")),
        ("gbk", ("宋代", "韩非")),
        ("big5", ("臺灣最高的山", "玉山")),
        ("big5", ("你好", "世界")),
        ("cp1252", ("Janet’s café", "größer")),
        ("utf-8", ("┌──┐ ™®©±§¶\x1b", "😀")),
    ],
)
def test_a_few_characters_tell_the_encoding(tmp_path, encoding, row):
    assert pairs_of(write(tmp_path / "a.csv", as_csv([HEADER, row]), encoding)) == [row]


def test_chinese_far_down_an_ascii_file(tmp_path):
    table = [HEADER, *[["ascii question", "yes"]] * 9000, ["中国的首都", "北京"]]
    assert pairs_of(write(tmp_path / "a.csv", as_csv(table), "gbk"))[-1] == ("中国的首都", "北京")


def test_a_named_encoding_is_obeyed(tmp_path):
    path = write(tmp_path / "a.csv", "prompt,answer\nok,1\nПривет,да\n", "cp1251")
    assert pairs_of(path, encoding="cp1251")[1] == ("Привет", "да")
    assert "line 3: this is not utf-8 text" in refusal(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'prompt,answer\n"a\nb",1\nx,y,z\n', "a.csv, line 4: the header has 2 columns"),
        ("a.csv", "prompt,answer\na,1\nb\n", "a.csv, line 3: the header has 2 columns"),
        ("a.csv", 'prompt,answer\na,1\n"b,2\nc,3\n', "a.csv, line 3: a cell opens with a quot"),
        ("a.csv", "prompt,answer,answer\na,1,2\n", "two columns are named 'answer'"),
        ("a.csv", "text,kind\na,question\nb,other\n", "`header: 2`"),
        ("a.csv", "question,kind\ninput,output\n", "`header: 2`"),
        ("a.csv", "问题,答案\n中国的首都,北京\n".encode() + b"\xff,a", "line 3: this is not utf-8"),
        ("a.jsonl", '{"output": "a"}\n{"prompt": "b"}\n', "first row has none"),
        ("a.csv", "prompt,answer\n", "no rows of data"),
        ("a.csv", "", "no rows of data"),
        ("a.csv", b"PK\x03\x04rest", "is a workbook"),
        ("a.jsonl", '{"prompt": "a"}\n\n{"prompt": }\n', "a.jsonl, line 3: this is not JSON"),
        ("a.jsonl", '{"prompt": "a"}\n[1]\n', "line 2: a row must be a JSON object"),
        ("a.jsonl", '{"prompt": "a", "answer": NaN}\n', "Write null in place of NaN"),
        ("a.jsonl", '{"prompt": "cut \\ud83d here"}\n', "line 1: the text holds half"),
        ("a.jsonl", '{"prompt": "a"}\n{"promt": "b"}\n', "line 2: no column is the prompt"),
        ("a.json", '[\n{"prompt": "a"},\n{"prompt" "b"}\n]', "a.json, line 3: this is not JSON"),
        ("a.json", '[{"prompt": "a"}', "the file ends too soon"),
        ("a.json", '{"a": [{"prompt": "x"}], "b": [{"prompt": "y"}]}', "`split: a`"),
        ("a.json", '{"prompt": {"0": "a", "1": "b"}}', "holds an object, not text"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-9], "Cannot read"),
        ("a.xlsx", "prompt,answer\n", "as a workbook"),
        ("a.parquet", "prompt,answer\n", "as Parquet"),
        ("a.docx", "x", "Set `format:`"),
    ],
)
def test_faults_are_named(tmp_path, name, content, message):
    assert message in refusal(write(tmp_path / name, content))


def test_settings_end_each_doubt(tmp_path):
    assert pairs_of(
        write(tmp_path / "a.dat", "q:1\n"), format="csv", delimiter=":", header=HEADER
    ) == [("q", "1")]
    bare = write(tmp_path / "a.tsv", 'prompt\tanswer\n"Hi" she said\t"x\n')
    assert pairs_of(bare, quotes=False) == [('"Hi" she said', '"x')]
    two = write(tmp_path / "b.csv", "question,answer\nprompt,completion\nq,1\n")
    assert pairs_of(two, header=2) == [("q", "1")]
    splits = write(tmp_path / "a.json", '{"a": [{"prompt": "x"}], "b": [{"prompt": "y"}]}')
    assert pairs_of(splits, split="b") == [("y", "")]


def test_json_numbers_keep_their_spelling(tmp_path):
    spellings = ["1.10", "0", "false", "1e400", "42.0", "1" * 30, "0.1234567890123456789012"]
    lines = "".join(
        f'{{"prompt": "q", "answer": {each}, "x": {{"y": 0.50}}}}\n' for each in spellings
    )
    items = items_of(write(tmp_path / "a.jsonl", lines))
    assert [item.completion for item in items] == spellings
    assert msgspec.json.decode(msgspec.json.encode(items))[0]["fields"]["x"] == {"y": 0.5}


def test_a_json_document_longer_than_one_block(tmp_path):
    rows = [{"prompt": "问" * (n % 70_001), "answer": n} for n in range(0, 900_000, 30_011)]
    path = write(tmp_path / "a.json", json.dumps({"rows": rows}, indent=1))
    found = rows_of(path)
    assert [row.item.fields for row in found] == rows
    assert found[2].origin.endswith("line 11, item 3")


def test_a_workbook_away_from_the_corner_with_a_title(tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", [["评测集"], [], *TABLE], top=2, left=1)
    assert pairs_of(path) == EXPECTED
    assert rows_of(path)[0].origin.endswith("a.xlsx, row 6")


def test_workbook_cells_read_as_typed(tmp_path):
    cells = [
        (0.1 + 0.2, "General", "0.3"),
        (0.00001, "General", "0.00001"),
        (0.07, "0%", "7%"),
        (7, "000", "007"),
        (False, "General", "false"),
        (datetime.date(2024, 1, 2), "yyyy/m/d", "2024-01-02"),
        (datetime.time(9, 30), "h:mm", "9:30"),
        (datetime.time(9, 5, 7), "hh:mm:ss;@", "09:05:07"),
        (datetime.date(2024, 1, 2), 31, "2024年1月2日"),
        (datetime.date(2024, 10, 1), 58, "10月1日"),
        (datetime.date(2024, 1, 2), '[$-804]yyyy"年"mm"月";@', "2024年01月"),
        (0.125, "0.0%_);[Red]-0.0%", "12.5%"),
        (1234567890123456, "0", "1234567890123456"),
    ]

    def edit(book, sheet):
        for row, (value, shape, _) in enumerate(cells, 1):
            sheet.write_row(row, 1, ["q", value], book.add_format({"num_format": shape}))

    path = write_xlsx(tmp_path / "a.xlsx", [HEADER], left=1, edit=edit)
    assert [item.completion for item in items_of(path)] == [text for *_, text in cells]


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    table = [["问题", "类别"], ["a"], ["b"], ["c"]]
    path = write_xlsx(
        tmp_path / "a.xlsx", table, left=1, edit=lambda _, s: s.merge_range("C2:C3", "售后")
    )
    assert [item.category for item in items_of(path)] == ["售后", "售后", None]


def test_formulas(tmp_path):
    def saved_with(value):
        def edit(_, sheet):
            sheet.write_formula("B2", "=6*7", None, value)

        return write_xlsx(tmp_path / "a.xlsx", [HEADER, ["q"]], edit=edit)

    assert pairs_of(saved_with(42)) == [("q", "42")]
    assert "row 2: column 2 holds the error #DIV/0!" in refusal(saved_with("#DIV/0!"))
    assert "row 2: the formula in column 2 has no stored value" in refusal(saved_with(""))
    assert "has no stored value" in refusal(saved_with(0))


def test_several_sheets(tmp_path):
    def edit(book, _):
        book.add_worksheet("Empty")
        book.add_worksheet("Notes").write_column("A1", ["Made by Li", "in May"])
        other = book.add_worksheet("其他")
        other.write_column("A1", ["prompt", "q"])

    path = write_xlsx(tmp_path / "a.xlsx", TABLE, edit=edit)
    assert "Data, 其他. Choose one, as in `sheet: Data`" in refusal(path)
    assert pairs_of(path, sheet="其他") == [("q", "")]
    assert "Did you mean 'Data'?" in refusal(path, sheet="Date")


def test_parquet_values_become_plain(tmp_path):
    path = tmp_path / "a.parquet"
    columns = {
        "prompt": [b"a", b"b"],
        "answer": [42.0, float("nan")],
        "single": pyarrow.array([0.1, 2], "float32"),
        "price": [Decimal("1.10"), None],
        "day": [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 2, 3, 4)],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    first, second = items_of(path)
    assert list(first.fields.values()) == ["a", 42, 0.1, "1.10", "2024-01-02"]
    assert (first.references, second.references) == (["42"], [])
    image = write_parquet(path, [{"prompt": "a", "image": b"\xff\xd8"}])
    assert "row 1: column 'image' holds binary data" in refusal(image)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("a.jsonl", '{"prompt": "%s"}'), ("a.json", '[{"prompt": "%s"}]'), ("a.csv", "prompt\n%s")],
)
def test_the_limit_on_a_row(tmp_path, name, shape):
    assert len(items_of(write(tmp_path / name, shape % ("x" * 2**21)))[0].prompt) == 2**21
    assert "over the limit" in refusal(write(tmp_path / name, shape % ("x" * (2**24 + 1))))


@pytest.mark.parametrize("depth", [101, 100_000])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_the_limit_on_nesting(tmp_path, name, depth):
    row = f'{{"prompt": "q", "x": {"[" * depth}{"]" * depth}}}'
    assert "nested over the limit" in refusal(write(tmp_path / name, row))


def test_the_limits_on_unpacking(tmp_path, monkeypatch):
    far = write_xlsx(tmp_path / "far.xlsx", TABLE, edit=lambda _, s: s.write("XFD1048576", "x"))
    assert "reaches XFD1048576" in refusal(far)
    monkeypatch.setattr("scoreyard.data.limits.ALWAYS_UNPACKED", 2**20)
    blank = b"\n" * 2**23
    assert "unpacks to over" in refusal(write(tmp_path / "a.jsonl.gz", gzip.compress(blank)))
    with zipfile.ZipFile(far, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", blank)
    assert "unpacks to over" in refusal(far)


TEXT = st.text(st.sampled_from(list("ab01 ,;|\t\n\"'\\{[é问答，😀\u2028")), min_size=1).filter(
    str.strip
)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_any_format(tmp_path_factory, body, delimiter):
    folder = tmp_path_factory.mktemp("formats")
    objects = [dict(zip(HEADER, row, strict=True)) for row in body]
    for path in (
        write(folder / "a.csv", as_csv([HEADER, *body], delimiter=delimiter)),
        write(folder / "a.json", json.dumps(objects)),
        write_jsonl(folder / "a.jsonl", objects),
        write_xlsx(folder / "a.xlsx", [HEADER, *body]),
        write_parquet(folder / "a.parquet", objects),
    ):
        assert pairs_of(path) == body, path.name


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(
    st.sampled_from(["plain.csv", "lines.jsonl", "wrapped.json", "a.xlsx", "a.parquet"]), st.data()
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, data):
    path = tmp_path_factory.getbasetemp() / name
    if name == "a.xlsx":
        write_xlsx(path, TABLE)
    elif name == "a.parquet":
        write_parquet(path, [{"prompt": prompt} for prompt, _ in BODY])
    else:
        write(path, SAVINGS[name])
    whole = path.read_bytes()
    # A workbook holds the time, so its length varies, and the bounds of a draw must not.
    start = data.draw(st.integers(0, 2**16)) % (len(whole) + 1)
    patch = data.draw(st.binary(max_size=3))
    write(path, whole[:start] + patch + whole[start + data.draw(st.integers(0, 3)) :])
    try:
        items = items_of(path)
    except InputError as error:
        assert name in str(error)
    else:
        assert msgspec.json.encode(items)
