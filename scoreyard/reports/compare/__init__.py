"""Paired comparisons of models and runs, and the CI gates that rest on them.

May use `aggregate`, `run`, and the number formats of `render.tables`.
"""
