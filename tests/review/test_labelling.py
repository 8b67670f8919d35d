import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sql

from scoreyard.core.errors import InputError
from scoreyard.review import labelling
from scoreyard.review.labelling import SubmittedLabel, give_labels, next_card, own_card
from scoreyard.review.progress import review_progress, waiting_reviews
from scoreyard.review.reviews import find_review
from scoreyard.store import schema
from scoreyard.store.database import open_store
from scoreyard.store.runs import delete_run, find_run, update_run
from tests.endpoint import completion, failure, number_of, sums
from tests.review.support import HUMAN, label_all


def scores(cli, run):
    report = cli("report", run.id, "--json").json
    return {name: model["score"] for name, model in report["models"].items()}


def progress(cli, run):
    report = cli("report", run.id, "--json").json
    return report["status"], report["progress"]["done"], report["progress"]["failed"]


def test_the_run_completes_with_the_last_label(each_store, start, cli):
    run = start(metrics={"people": HUMAN, "right": {"type": "number"}})
    review = find_review(each_store, run)
    assert progress(cli, run) == ("awaiting_labels", 0, 0)
    label_all(review, "ann", most=7)
    assert progress(cli, run) == ("awaiting_labels", 7, 0)
    label_all(review, "ann")
    assert progress(cli, run) == ("completed", 8, 0)
    assert scores(cli, run) == {"zebra": 100, "walrus": 50}
    delete_run(each_store, run)
    assert not each_store.rows(sql.select(schema.labels))
    assert not each_store.rows(sql.select(schema.review_tasks))


def test_the_command_says_how_to_label(cli, make_spec):
    outcome = cli("run", make_spec(2, {"people": {"type": "human"}}))
    assert outcome.code == 0
    assert "scoreyard labels export" in outcome.err


def test_a_correction_changes_the_score_and_the_leaderboard_but_not_the_progress(
    each_store, start, cli
):
    run = start()
    cards = label_all(find_review(each_store, run), "ann", lambda _: "fine")
    cli("leaderboard", "create", "board", "--from", run.id)
    ticket = cards[0]["ticket"]
    counts = give_labels(each_store, run, [SubmittedLabel(ticket, "ann", "Wrong", "off by one")])
    assert (counts["added"], counts["changed"]) == (0, 1)
    entries = cli("leaderboard", "show", "board", "--json").json["entries"]
    assert [entry["score"] for entry in entries] == [100, 75]
    assert progress(cli, run) == ("completed", 8, 0)
    assert own_card(each_store, run, ticket, "ann")["note"] == "off by one"
    assert own_card(each_store, run, ticket, "bo")["label"] is None


@pytest.mark.parametrize("overlap", [1, 2])
def test_people_at_once_share_a_response_only_up_to_the_overlap(each_store, start, cli, overlap):
    run = start(10, overlap=overlap)

    def work(name):
        return label_all(find_review(each_store, run), name)

    with ThreadPoolExecutor(4) as pool:
        handed = Counter(card["ticket"] for cards in pool.map(work, "abcd") for card in cards)
    assert list(handed.values()) == [overlap] * 20
    assert progress(cli, run) == ("completed", 20, 0)
    assert scores(cli, run) == {"zebra": 100, "walrus": 50}


def test_disagreement_is_averaged_and_shown(start, cli):
    run = start(overlap=2)
    review = find_review(open_store(), run)
    label_all(review, "ann")
    assert progress(cli, run) == ("awaiting_labels", 0, 0)
    label_all(review, "bo", lambda _: "对")
    assert scores(cli, run) == {"zebra": 100, "walrus": 75}
    [status] = cli("labels", "status", run.id, "--json").json
    assert (status["agreement"]["percent"], status["labellers"]) == (75, {"ann": 8, "bo": 8})
    assert "agree on 75.0%" in cli("labels", "status", run.id).out


def test_the_overlap_can_cover_a_share_of_the_items(start):
    review = find_review(open_store(), start(10, overlap=2, overlap_share=0.2))
    assert [len(label_all(review, name)) for name in "abc"] == [20, 4, 0]


def test_a_hold_lapses_and_a_late_label_still_counts(start, cli, monkeypatch):
    store, run = open_store(), start(1)
    review = find_review(store, run)
    monkeypatch.setattr(labelling, "HOLD_SECONDS", -1)
    late = next_card(review, "ann")
    assert late in label_all(review, "bo")
    give_labels(store, run, [SubmittedLabel(late["ticket"], "ann", "Wrong")])
    assert sorted(scores(cli, run).values()) == [50, 100]
    assert progress(cli, run) == ("completed", 2, 0)


def test_skipping_frees_a_response_and_reloading_keeps_it(start):
    review = find_review(open_store(), start(1))
    first = next_card(review, "ann")
    assert next_card(review, "ann") == first
    assert next_card(review, "ann", after=first["ticket"]) != first
    assert next_card(review, "bo") == first
    assert next_card(review, "cy") is None
    assert review_progress(review)["held"] == 2


def test_nothing_tells_the_model(cli, make_spec):
    rows = [
        row | {"zebra": f"{n}a", "walrus": f"{n}b", "hint": "x"} for n, row in enumerate(sums(30))
    ]
    models = {name: {"column": name} for name in ("zebra", "walrus")}
    cli("run", make_spec(rows, {"people": HUMAN | {"show": ["hint", "zebra"]}}, models=models))
    store = open_store()
    review = find_review(store, find_run(store, "latest"))
    cards = label_all(review, "ann")
    seen = json.dumps([cards, review_progress(review)])
    assert "zebra" not in seen and "walrus" not in seen
    assert cards[0]["context"] == {"hint": "x"}
    order = "".join(card["output"][-1] for card in cards)
    assert order not in ("ab" * 30, "ba" * 30, "a" * 30 + "b" * 30, "b" * 30 + "a" * 30)


def test_failed_and_empty_responses_are_not_handed_out(start, cli, endpoint):
    async def behave(body, request):
        if body["model"] == "half":
            return {0: failure(400), 2: completion(" ")}.get(number_of(body))
        return None

    endpoint.behave = behave
    store, run = open_store(), start()
    assert len(label_all(find_review(store, run), "ann")) == 6
    assert progress(cli, run) == ("completed", 7, 1)
    endpoint.behave = None
    assert cli("retry", run.id, "--json").json["status"] == "awaiting_labels"
    assert len(label_all(find_review(store, find_run(store, run.id)), "ann")) == 1
    assert progress(cli, run) == ("completed", 8, 0)
    assert scores(cli, run) == {"zebra": 100, "walrus": 25}


def test_an_item_is_done_when_all_its_samples_are(cli, make_spec, endpoint):
    texts = iter(["It is 1000.", "It is 7."])

    async def behave(body, request):
        return None if number_of(body) is None else completion(next(texts))

    endpoint.behave = behave
    cli("run", make_spec(1, {"people": HUMAN}, generation={"n": 2, "temperature": 1}))
    store = open_store()
    run = find_run(store, "latest")
    label_all(find_review(store, run), "ann", most=1)
    assert progress(cli, run) == ("awaiting_labels", 0, 0)
    label_all(find_review(store, run), "ann")
    assert progress(cli, run) == ("completed", 1, 0)


def test_rescoring_keeps_the_labels(start, cli):
    run = start()
    label_all(find_review(open_store(), run), "ann")
    report = cli("rescore", run.id, "--json").json
    assert (report["status"], report["models"]["walrus"]["score"]) == ("completed", 50)


def test_a_run_rescored_part_of_the_way_asks_only_for_the_rest(each_store, start, cli):
    first = start()
    label_all(find_review(each_store, first), "ann", most=5)
    second = find_run(each_store, cli("rescore", first.id, "--json").json["run"])
    waiting = [(run.id, left["total"] - left["done"]) for run, left in waiting_reviews(each_store)]
    assert waiting == [(second.id, 3), (first.id, 3)]
    assert len(label_all(find_review(each_store, second), "bo")) == 3
    assert progress(cli, second) == ("completed", 8, 0)
    assert scores(cli, second) == {"zebra": 100, "walrus": 50}


def test_identical_responses_are_labelled_once_and_corrected_together(each_store, start, cli):
    run = start(2, twins=True)
    cards = label_all(find_review(each_store, run), "ann")
    assert (len(cards), progress(cli, run)) == (3, ("completed", 4, 0))
    [shared] = [card for card in cards if "What is 0" in card["prompt"]]
    give_labels(each_store, run, [SubmittedLabel(shared["ticket"], "ann", "Wrong")])
    assert scores(cli, run) == {"zebra": 50, "walrus": 0}
    assert cli("rescore", run.id, "--json").json["models"]["zebra"]["score"] == 50


def test_labels_wait_while_a_driver_has_the_run(start):
    store, run = open_store(), start()
    card = next_card(find_review(store, run), "ann")
    update_run(store, run, status="running")
    with pytest.raises(InputError, match="once its models have finished"):
        give_labels(store, run, [SubmittedLabel(card["ticket"], "ann", "Fine")])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"labels": {"pass": "Good"}}, "failing labels"), ({"show": "nope"}, "no column 'nope'")],
)
def test_a_bad_metric_is_refused_before_any_call(cli, make_spec, endpoint, options, message):
    outcome = cli("run", make_spec(2, {"people": HUMAN | options}))
    assert (outcome.code, endpoint.calls()) == (2, 0)
    assert message in outcome.err
