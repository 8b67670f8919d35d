"""Datasets: files, folders, hub datasets and built-in benchmarks, as streams of items.

May import `isolation`, `spec`, `replies` and `core`.
"""

from scoreyard.data.dataset import Dataset, Row, open_dataset

__all__ = ["Dataset", "Row", "open_dataset"]
