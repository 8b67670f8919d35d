"""Scripted labellers, which stand in for people."""

import re

from scoreyard.review.labelling import SubmittedLabel, give_labels, next_card

HUMAN = {
    "type": "human",
    "labels": {"pass": ["对", "Fine"], "fail": ["Wrong"]},
    "guideline": "Check the sum.",
}


def is_right(prompt, output):
    number = int(re.search(r"What is (\d+)", prompt)[1])
    return f" {number + 1000}." in output


def by_the_sum(right="对", wrong="Wrong"):
    return lambda card: right if is_right(card["prompt"], card["output"]) else wrong


def label_all(review, labeller, choose=None, most=10_000):
    """Return the cards that were labelled."""
    cards, choose = [], choose or by_the_sum()
    while len(cards) < most and (card := next_card(review, labeller)):
        give_labels(
            review.store, review.run, [SubmittedLabel(card["ticket"], labeller, choose(card))]
        )
        cards.append(card)
    return cards
