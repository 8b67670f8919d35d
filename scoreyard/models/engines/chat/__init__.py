"""Turns requests into prompt tokens and generated tokens into responses, for any text engine.

May import `weights` and the helper modules at the top of `engines`, and not `batching`.
"""
