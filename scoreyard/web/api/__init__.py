"""The routes of the HTTP API, each a thin wrapper around the library.

May import `auth`, `jobs`, `server` and `submissions`.
"""
