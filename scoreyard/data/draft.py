"""A first spec for a dataset, with metrics chosen from what it holds."""

import json
import re
from itertools import islice
from pathlib import Path
from statistics import median

from scoreyard.core.phrases import count_items
from scoreyard.core.records import Item
from scoreyard.data.dataset import open_dataset
from scoreyard.data.layouts.columns import normalise_name
from scoreyard.spec.dataset import DatasetSpec

_SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_ITEMS_SEEN = 1000
_NUMBER = re.compile(r"(.*\n#### )?[-+]?[$¥￥]?\d{1,3}(,?\d{3})*(\.\d+)?%?", re.DOTALL)
_CODE_NOT_NUMBER = re.compile(r"0\d")
_LETTERS = re.compile(r"(?=.)A?B?C?D?E?F?")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")
_PASSAGE_NAMES = {"context", "passage", "article", "document", "上下文", "背景", "材料", "文章"}
_PLAIN_YAML = re.compile(r"(?!(true|false|null)$)[^\W\d][\w./-]*", re.IGNORECASE)

_ENDPOINT = """\
  # prod:  # any OpenAI-compatible service
  #   base_url: https://api.example.com/v1
  #   model: my-model
  #   api_key_env: MY_API_KEY  # the variable that holds the key"""


def draft_spec(dataset: DatasetSpec, folder: Path, name: str) -> str:
    """Return commented YAML. Every row is read, so that a broken one shows now."""
    items = (row.item for row in open_dataset(dataset, folder).rows())
    seen = list(islice(items, _ITEMS_SEEN))
    count, unanswered = len(seen), sum(not item.references for item in seen)
    for item in items:
        count, unanswered = count + 1, unanswered + (not item.references)
    metrics, reason = _metrics(seen, unanswered)
    answered = all(item.output is not None for item in seen)

    lines = [f"name: {_yaml(name)}"]
    if answered:
        lines += ["# The data's own outputs are scored. To ask a model instead, add:", "# models:"]
    else:
        lines += ["models:", "  small:  # tiny, to try things out", f"    hosted: {_SMALL_MODEL}"]
        lines += ["    generation: {max_tokens: 256}  # or it can ramble for minutes"]
    lines.append(_ENDPOINT)
    if any("judge" in metric for metric in metrics):
        lines += [
            "judges:  # same forms as models",
            f"  judge: {{hosted: {_SMALL_MODEL}}}  # replace it: this one is too small to trust",
        ]
    if not answered:
        lines += ["# system_prompt: Answer briefly.", "# generation: {max_tokens: 512}"]
    lines += ["datasets:", f"  {_yaml(name)}:  # {count_items(count)}"]
    settings = dataset.model_dump(exclude_defaults=True) | _passage_prompt(seen, answered)
    path = {"path": settings.pop("path")}
    lines += [f"    {key}: {_yaml(value)}" for key, value in (path | settings).items()]
    lines += ["    # limit: 100  # a seeded sample", f"    metrics:  # {reason}"]
    return "\n".join([*lines, *(f"      {metric}" for metric in metrics), ""])


def _metrics(items: list[Item], unanswered: int) -> tuple[list[str], str]:
    columns = items[0].fields.keys()
    if "test_list" in columns or columns >= {"test", "entry_point"}:
        return ["pass_at_1: {type: code}"], "the rows have tests"
    if "instruction_id_list" in columns:
        return ["followed: {type: instructions}"], "the rows have checkable instructions"
    if unanswered or any(item.followups for item in items):
        reason = f"{unanswered:,} rows have no reference" if unanswered else "there are follow-ups"
        return ["quality: {type: judge_score, rubric: comprehensive}"], reason
    references = [reference.strip() for item in items for reference in item.references]
    if all(item.tools for item in items) and all(each[0] in "[{" for each in references):
        return ["accuracy: {type: tool_call}"], "the references are tool calls"
    if all(item.options for item in items) or all(map(_LETTERS.fullmatch, references)):
        return ["accuracy: {type: choice}"], "the questions are multiple choice"
    if all(_NUMBER.fullmatch(each) and not _CODE_NOT_NUMBER.match(each) for each in references):
        return ["accuracy: {type: number}"], "the references are numbers"
    short = median(len(_WORD.findall(each)) for each in references) <= 5
    if short and any(re.search(r"\\(frac|sqrt|pi|boxed)", each) for each in references):
        return ["accuracy: {type: math}"], "the references are formulas"
    if short:
        metrics = ["contains: {type: match, op: contains}  # or equals", "f1: {type: f1}"]
        return metrics, "the references are short"
    return ["overlap: {type: rouge_l}", "chrf: {type: chrf}"], "the references are free text"


def _passage_prompt(items: list[Item], answered: bool) -> dict[str, str]:
    """A passage in a column of its own would otherwise never reach the model."""
    passages = [name for name in items[0].fields if normalise_name(name) in _PASSAGE_NAMES]
    if answered or not passages or not all(passages[0] in item.fields for item in items):
        return {}
    return {"prompt": f"${{{passages[0]}}}\n\n${{prompt}}"}


def _yaml(value: object) -> str:
    if isinstance(value, str) and _PLAIN_YAML.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)
