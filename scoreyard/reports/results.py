"""The shapes of the results that the Python API returns, `--json` prints and the service sends.

Scores are in points, 0..100. An interval or a range is a list of its two ends. This module imports
nothing of Scoreyard's, so that the HTTP client can use it.
"""

from typing import Any, Literal, NotRequired, TypedDict

Verdict = Literal["better", "worse", "unclear"]


class ProgressCounts(TypedDict):
    """How many responses a run needs, and how many of them are scored or have failed."""

    total: int
    done: int
    failed: int


class RunSummary(TypedDict):
    """A run's id, name and state. `created` is in seconds since 1970."""

    run: str
    name: str
    status: str
    message: str | None
    created: float
    progress: ProgressCounts


class ScoreEstimate(TypedDict):
    """A score and its 95% interval. Both are None while nothing is scored."""

    score: float | None
    interval: list[float] | None


class Figures(ScoreEstimate):
    """A score, with the `range` in which it could end once every response is scored."""

    complete: bool
    range: list[float]


class Ranking(TypedDict):
    """A model's rank, and the best and worst ranks that the data allows."""

    rank: int
    rank_range: list[int]


class MetricResult(TypedDict):
    """What one metric made of one response. `value` is None if it failed."""

    value: float | None
    label: str | None
    passed: bool | None
    error: str | None
    steps: dict[str, Any]


class ResponseTexts(TypedDict):
    """An item's question and reference (`completion`), and what the model replied."""

    prompt: str
    completion: str
    category: str | None
    output: str | None
    reasoning: str | None
    cut_off: bool
    references: NotRequired[list[str]]
    earlier: NotRequired[list[str]]
    tool_calls: NotRequired[list[dict[str, Any]]]
    probabilities: NotRequired[dict[str, float]]


class ResponseRecord(ResponseTexts):
    """One response with its scores, by metric."""

    model: str
    dataset: str
    index: int
    sample: int
    error: str | None
    metrics: dict[str, MetricResult]


class ItemRecord(ResponseRecord):
    """A stored response. It is `inferred` while some of its scores are still to come."""

    status: Literal["done", "failed", "inferred"]


class PreviewRecord(ResponseRecord):
    """A response that was tried and not stored, with the messages that its model was sent."""

    messages: list[dict[str, Any]] | None


class ExampleRecord(ItemRecord):
    """A response that a report singles out, with its item's weighted score."""

    score: float


class ItemPage(TypedDict):
    """Some of a run's responses, and the cursor of the next page if there is one."""

    items: list[ItemRecord]
    next: str | None


class HistogramBin(TypedDict):
    """How many values lie between `low` and `high`, which are equal for a single value."""

    low: float
    high: float
    count: int


class MetricDetails(TypedDict, total=False):
    """The figures that only some metrics have, and the distribution that `details` adds."""

    labels: dict[str, int]
    corpus: float
    signature: str
    flip_rate: float
    instruction_rate: float
    distribution: list[HistogramBin]


class MetricReport(Figures, MetricDetails):
    """One model's figures on one metric. `mean` and `threshold` are on the metric's `scale`."""

    mean: float | None
    pass_rate: float | None
    scored: int
    failed: int
    total: int
    weight: float
    threshold: float | None
    scale: list[float]


class CategoryDetails(TypedDict, total=False):
    """A category's figures by metric. A report that is only shown as tables leaves them out."""

    metrics: dict[str, MetricReport]


class CategoryReport(Figures, CategoryDetails):
    """One model's figures on the items of one category."""

    items: int


class ResponseCounts(TypedDict):
    """How many responses are scored, have failed, and reached the token limit."""

    scored: int
    failed: int
    total: int
    cut_off: int
    cut_off_rate: float


class DatasetDetails(TypedDict, total=False):
    """All the `figures` that an outside harness reported, and what `details` adds."""

    figures: dict[str, float]
    categories: dict[str, CategoryReport]
    categories_left_out: int
    examples: dict[str, list[ExampleRecord]]


class DatasetReport(Figures, ResponseCounts, DatasetDetails):
    """One model's figures on one dataset."""

    metrics: dict[str, MetricReport]


class UsageTotals(TypedDict):
    """The calls that a run made to one model. `mean_latency` is in seconds."""

    calls: int
    retries: int
    input_tokens: int
    output_tokens: int
    mean_latency: float | None
    gpu_hours: float


class Spending(TypedDict):
    """A model's usage, and its cost if the model has a price."""

    cost: float | None
    usage: UsageTotals


class ModelReport(Figures, ResponseCounts, Spending, Ranking):
    """One model's total, and its figures by dataset."""

    datasets: dict[str, DatasetReport]


class DatasetSummary(TypedDict):
    """A dataset's size and weight. It is `limited` if the run took a sample of it."""

    items: int
    weight: float
    limited: bool


class FailureReason(TypedDict):
    """An error, with how many responses it left unscored, and whose."""

    error: str
    responses: int
    models: list[str]


class ReusedCounts(TypedDict):
    """How many results a run copied from earlier runs."""

    responses: int
    scores: int


class Report(RunSummary):
    """The report of one run."""

    stopped_early: bool
    reused: ReusedCounts
    datasets: dict[str, DatasetSummary]
    models: dict[str, ModelReport]
    judges: dict[str, Spending]
    failures: list[FailureReason]


class ExportResult(TypedDict):
    """The file that an export wrote, its number of responses, and what its reader should know."""

    path: str
    rows: int
    notes: list[str]


class Difference(TypedDict):
    """The candidate's score minus the baseline's. `better` and `worse` count items."""

    difference: float | None
    interval: list[float] | None
    p_value: float | None
    detectable: float | None
    items: int
    better: int
    worse: int
    complete: bool
    range: list[float] | None
    verdict: Verdict
    corrected_p_value: NotRequired[float | None]
    """Set in every finished comparison."""


class ComparedModel(Figures):
    """One side of a pair, with its figures on the items that both sides have."""

    run: str
    model: str


class ChangedItem(TypedDict):
    """An item that the two sides scored differently on, with both responses."""

    difference: float
    baseline: ItemRecord
    candidate: ItemRecord


class ComparedPair(Difference):
    """Two models' difference in total, and in `parts` by `DATASET` and `DATASET.METRIC`."""

    baseline: ComparedModel
    candidate: ComparedModel
    parts: dict[str, Difference]
    examples: dict[str, list[ChangedItem]]


class Rating(TypedDict):
    """A Bradley-Terry rating and its 95% interval."""

    rating: float | None
    interval: list[float] | None


class RatedModel(Rating):
    """A model's rating and win rate, from `scored` of its `total` pairwise judgments."""

    win_rate: float | None
    win_interval: list[float] | None
    scored: int
    total: int


class PairwiseRatings(TypedDict, total=False):
    """Empty without a pairwise metric. `length_effect` is the gain from writing twice as much."""

    models: dict[str, RatedModel]
    length_effect: Rating | None


class ComparisonResult(TypedDict):
    """The comparison of two runs or models, or of all the pairs of one run."""

    pairs: list[ComparedPair]
    pairwise: PairwiseRatings
    notes: list[str]


class GateCheck(TypedDict):
    """One condition on one model, with its outcome and the evidence in words."""

    model: str
    check: str
    decision: Literal["pass", "fail", "inconclusive"]
    detail: str


class MinimumCheck(GateCheck, Figures):
    """The check of a score against a minimum."""


class BaselineCheck(GateCheck):
    """The check of a total against a baseline's, with the candidate's score minus that one."""

    difference: float | None
    interval: list[float] | None


class GateResult(TypedDict):
    """A gate's checks, and the worst of their decisions."""

    run: str
    decision: Literal["pass", "fail", "inconclusive"]
    checks: list[MinimumCheck | BaselineCheck]
    notes: list[str]


class ModelTotals(Figures):
    """A model's total and its figures by dataset, under weights that several runs share."""

    datasets: dict[str, Figures]


class HistoryPoint(RunSummary, ModelTotals):
    """A model's result in one run. `drop` is None if it depends on unscored responses."""

    model: str
    step: int | None
    change: float | None
    drop: bool | None


class HistoryLine(TypedDict):
    """The results on one set of datasets and metrics, oldest or lowest step first."""

    datasets: dict[str, list[str]]
    by: Literal["step", "time"]
    points: list[HistoryPoint]


class History(TypedDict):
    """A model's or a series' results, with the line of its newest run first."""

    model: str
    lines: list[HistoryLine]


class LeaderboardEntry(RunSummary, ScoreEstimate):
    """One model of one run. Its figures are None while the run is queued or running."""

    rank: int | None
    rank_range: list[int] | None
    model: str
    complete: bool
    range: list[float] | None
    datasets: dict[str, Figures]


class LeaderboardMetric(TypedDict):
    """A metric's type, and the weight that a leaderboard gives it."""

    type: str
    weight: float


class LeaderboardDataset(DatasetSummary):
    """One of a leaderboard's datasets, with its metrics."""

    metrics: dict[str, LeaderboardMetric]


class Leaderboard(TypedDict):
    """A leaderboard, with its entries best first."""

    name: str
    created: float
    datasets: dict[str, LeaderboardDataset]
    entries: list[LeaderboardEntry]


class LeaderboardSummary(TypedDict):
    """A leaderboard's name and its number of entries."""

    name: str
    created: float
    entries: int
