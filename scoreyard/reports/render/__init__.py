"""Lays results out as tables, HTML and files.

May use `run` and `compare`, from `exports` only: the tables import nothing slow.
"""
