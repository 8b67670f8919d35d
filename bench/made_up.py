"""Seeded rows with all that any metric reads, and files of them in each format."""

import csv
import gzip
import json
import random

import pyarrow
import pyarrow.parquet
import xlsxwriter

ENGLISH = (
    "the ledger shows that each crate weighs more than we first thought so add the rest and then "
    "check whether this total still matches what was delivered on Monday before noon"
)
CHINESE = "首先 我们 需要 计算 每个 箱子 的 重量 然后 把 剩余 部分 相加 再 核对 总数 是否 一致"
TOOL = {"name": "add", "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}}}


def prose(rng, sentences, chinese=False):
    """Worked steps, with the numbers and formulas that a reader of answers has to pass over."""
    words, space, stop = (CHINESE, "", "。") if chinese else (ENGLISH, " ", ". ")
    steps = []
    for _ in range(sentences):
        one, other = rng.randrange(99), rng.randrange(99)
        figure = rng.choice(["", "", f"{one}", f"${one} + {other} = {one + other}$"])
        step = space.join([*rng.choices(words.split(), k=12), figure]).strip()
        steps.append(step + stop + "\n\n" * (rng.random() < 0.2))
    return "".join(steps)


def rows(count, sentences=4, chinese=False):
    rng, stated = random.Random(count), "所以答案是{}。" if chinese else "So the answer is {}."
    for _ in range(count):
        number, letter = rng.randrange(10_000), rng.choice("ABCD")
        work, given = prose(rng, sentences, chinese), number + (rng.random() < 0.3)
        call = {"name": "add", "arguments": {"n": number}}
        yield {
            "prompt": prose(rng, 1, chinese),
            "completion": str(number),
            "output": work + stated.format(given),
            "category": f"topic{rng.randrange(8)}",
            "essay": prose(rng, max(sentences // 2, 2), chinese),
            "letter": letter,
            "chose": work + stated.format(rng.choice("ABCD")),
            "formula": f"\\frac{{\\sqrt{{{number}}}}}{{3}}",
            "derived": work + stated.format(f"$\\boxed{{\\sqrt{{{given}}}/3}}$"),
            "call": json.dumps([call]),
            "called": f"{work}<tool_call>{json.dumps(call)}</tool_call>",
            "object": f"{work}\n```json\n{json.dumps(call)}\n```",
            "test": f"assert answer() == {number}",
            "program": f"{work}\n```python\ndef answer():\n    return {given}\n```",
            "instruction_id_list": '["length_constraints:number_sentences", "keywords:existence"]',
            "kwargs": '[{"relation": "at least", "num_sentences": 3}, {"keywords": ["crate"]}]',
        }


def save(path, table):
    """Write the format that the suffix names."""
    table = list(table)
    match path.suffix:
        case ".jsonl" | ".gz":
            lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in table).encode()
            path.write_bytes(gzip.compress(lines, 1) if path.suffix == ".gz" else lines)
        case ".json":
            path.write_text(json.dumps(table, ensure_ascii=False, indent=1))
        case ".csv":
            # As Excel saves it in China, which for English is ASCII.
            with path.open("w", encoding="gbk", newline="") as file:
                csv.writer(file).writerows([table[0], *map(dict.values, table)])
        case ".parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(table), path)
        case ".xlsx":
            with xlsxwriter.Workbook(path) as book:
                sheet = book.add_worksheet()
                for number, row in enumerate([table[0], *map(dict.values, table)]):
                    sheet.write_row(number, 0, row)
    return path
