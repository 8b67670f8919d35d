"""The queue of submitted runs, and the process that drives each.

May import `server`.
"""
