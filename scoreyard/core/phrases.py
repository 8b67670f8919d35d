"""Bits of English that messages share."""


def count_items(count: int) -> str:
    return f"{count:,} item{'s' * (count != 1)}"
