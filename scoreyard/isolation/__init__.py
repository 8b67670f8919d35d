"""Running code that may hang, crash or be hostile: a process pool and a sandbox.

May import `core`.
"""
