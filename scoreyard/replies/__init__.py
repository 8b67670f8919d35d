"""Parses a model's reply: its reasoning, code fences, JSON, Python and tool calls.

May import `core`."""
