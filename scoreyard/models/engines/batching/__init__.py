"""Runs many concurrent calls through one transformers model.

May import `chat` and the helper modules at the top of `engines`.
"""
