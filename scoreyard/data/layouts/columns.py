"""Decides which column is the prompt, the reference, the output and so on."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from string import ascii_lowercase

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.translation import Translatable
from scoreyard.spec.dataset import ReadOptions

# For each role: its usual names, then those that count only when none of the usual is there.
_NAMES = {
    "messages": ("messages", "conversations conversation"),
    "prompt": (
        "prompt question query input instruction problem turns user_input "
        "问题 問題 题目 題目 题干 題幹 提问 提問 输入 輸入 用户问题 用户输入 提示词 提示詞 指令",
        "prompts questions inputs",
    ),
    "completion": (
        "completion answer answers reference references ref_answer reference_answer target targets "
        "expected expected_output expected_answer correct_answer ground_truth gt gold gold_answer "
        "ideal answer_key 答案 参考答案 參考答案 标准答案 標準答案 正确答案 正確答案 期望输出 "
        "预期输出 参考回答",
        "label solution canonical_solution 回答 标签 標籤 "
        "期望答案 预期答案 預期答案 期望輸出 預期輸出",
    ),
    "output": (
        "output response prediction model_output model_answer model_response actual_output "
        "输出 輸出 模型输出 模型輸出 模型回答 模型回复 模型答案 预测 預測",
        "generation pred predict 回复 回覆 模型回覆 实际输出 實際輸出",
    ),
    "category": ("category 类别 類別 分类 分類", "subject 学科 學科 科目"),
    "group": ("group group_id", ""),
    "system": ("system system_prompt 系统提示词 系統提示詞 系统提示", ""),
    "followups": ("followups 追问 追問", ""),
    "options": ("options choices 选项 選項", ""),
    "tools": ("tools functions 工具", "function"),
}
_EXPORT_MARKS = {"model", "dataset", "index", "sample", "prompt", "output"}
_SPACING = re.compile(r"[\s_\-\ufeff\u200b]+")
_FORM_MARKS = re.compile(r"^\*|(?:\((?:必填|选填|選填|可选|required|optional)\)|[*:])+$")
_OPTION = re.compile(r"(option|choice|选项|選項)?([a-z])(选项|選項)?")


def normalise_name(name: str) -> str:
    """Normalise a column name: case, width, spacing, and form marks as in `*问题（必填）`."""
    return _FORM_MARKS.sub("", _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold())


def _spellings(names: str) -> set[str]:
    """Each name, and each pair in two languages, as in `问题 (Prompt)`."""
    alone = set(map(normalise_name, names.split()))
    pairs = [(one, other) for one in alone for other in alone if one.isascii() != other.isascii()]
    return alone | {form.format(*pair) for pair in pairs for form in ("{}{}", "{}({})", "{}/{}")}


_TIERS = {role: list(map(_spellings, tiers)) for role, tiers in _NAMES.items()}
_INPUTS = _TIERS["prompt"][0] | _TIERS["messages"][0] | _TIERS["messages"][1]
_KNOWN = _INPUTS.union(*_TIERS["prompt"], *_TIERS["completion"], *_TIERS["output"])


def is_known(cell: str, reading: ReadOptions) -> bool:
    """Whether a cell is a recognised column name, or one that the spec declares."""
    if not 0 < len(cell) < 200:
        return False
    name = normalise_name(cell)
    return name in _KNOWN or any(
        name == normalise_name(each) for each in reading.columns.values() if each
    )


def is_export(names: Iterable[object]) -> bool:
    """Whether these are the columns of one of Scoreyard's own exports."""
    return _EXPORT_MARKS.issubset(names)


def names_input(name: str, reading: ReadOptions) -> bool:
    """Whether a column name stands for the prompt or the messages."""
    return normalise_name(name) in _INPUTS or name in map(
        reading.columns.get, ("prompt", "messages")
    )


@dataclass
class Columns:
    """The columns of a row that make up an item."""

    roles: dict[str, str]
    """The column of each role that has one."""
    letters: list[str] = field(default_factory=list)
    """The columns of options A, B, C..."""
    detail: str | None = None
    """Alpaca's `input`, which follows its `instruction`."""
    error: str | None = None
    """In an export, why a call failed."""


def assign_roles(names: Sequence[str], declared: dict[str, str | None], strict: bool) -> Columns:
    """Give each role its `declared` column, or else the one with a usual name for it.

    With `strict`, a declared column must be among the names.
    """
    columns = Columns({})
    for role, wanted in declared.items():
        if wanted is None:
            continue
        alike = (
            [wanted]
            if wanted in names
            else [n for n in names if normalise_name(n) == normalise_name(wanted)]
        )
        if len(alike) == 1:
            columns.roles[role] = alike[0]
        elif strict:
            raise InputError(
                "there is no column {column!r} for {role}. {hint}",
                code="no_column_for_role",
                column=wanted,
                role=role,
                hint=suggest(wanted, names),
            )
    free = {name: normalise_name(name) for name in names if name not in columns.roles.values()}
    exported = is_export(names)
    columns.error = "error" if exported and "error" in names else None
    for role, tiers in _TIERS.items():
        if role in declared:
            continue
        usual, rare = ([name for name in free if free[name] in tier] for tier in tiers)
        own = "references" if role == "completion" and role not in free else role
        found = [own] if exported and own in free else usual or rare
        if sorted(free[name] for name in found) == ["input", "instruction"]:
            columns.detail, *found = sorted(found, key=normalise_name)
        if len(found) > 1:
            raise InputError(
                "the columns {columns} could each be the {role}. Choose one, as in `columns: "
                "{{{role}: {first}}}`.",
                code="ambiguous_columns",
                columns=reduce(_and, map(repr, found)),
                role=role,
                first=found[0],
            )
        if found:
            columns.roles[role] = found[0]
    if "options" not in declared and "options" not in columns.roles:
        columns.letters = _letter_columns(free)
    return columns


def _letter_columns(free: dict[str, str]) -> list[str]:
    named = {match[2]: name for name in free if (match := _OPTION.fullmatch(free[name]))}
    found = []
    for letter in ascii_lowercase:
        if letter not in named:
            break
        found.append(named[letter])
    # Bare `a`, `b` and `c` are more often a formula's variables.
    variables = len(found) < 4 and all(name in ascii_lowercase for name in found)
    return [] if len(found) < 2 or variables else found


def _and(first: str, second: str) -> str:
    return Translatable("{first} and {second}", code="and", first=first, second=second)
