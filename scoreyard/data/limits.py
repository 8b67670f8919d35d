"""Bounds far above real use, so that a wrong or damaged file is refused instead of read."""

from scoreyard.core.errors import InputError

MAX_ROW_SIZE = 16 * 2**20
MAX_NESTING = 100
MAX_SHEET_CELLS = 100_000_000
ALWAYS_UNPACKED = 256 * 2**20
MAX_UNPACKING_RATIO = 200


def row_too_large(origin: str) -> InputError:
    """Return the error for a row over `MAX_ROW_SIZE`."""
    return InputError(
        "{place}: the row is over the limit of {limit:,} characters.",
        code="row_too_large",
        place=origin,
        limit=MAX_ROW_SIZE,
    )


def nested_too_deeply(origin: str) -> InputError:
    """Return the error for a row nested deeper than `MAX_NESTING`."""
    return InputError(
        "{place}: the row is nested over the limit of {limit} levels.",
        code="row_too_deep",
        place=origin,
        limit=MAX_NESTING,
    )


def check_nesting(value: object, origin: str) -> None:
    """Raise InputError if a value is nested deeper than `MAX_NESTING`."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        ]
        if not containers:
            return
        level = [inner for container in containers for inner in container]
    raise nested_too_deeply(origin)


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    """Raise InputError for a decompression bomb: a file that expands far beyond its size."""
    if unpacked > max(ALWAYS_UNPACKED, packed * MAX_UNPACKING_RATIO):
        raise InputError(
            "{file} unpacks to over {megabytes} MiB and over {ratio} times its size, which is the "
            "limit. If that is real data, save it as plain JSONL or CSV.",
            code="unpacks_too_large",
            file=name,
            megabytes=ALWAYS_UNPACKED // 2**20,
            ratio=MAX_UNPACKING_RATIO,
        )
