"""The schema, its migrations and the queries. SQLite by default, PostgreSQL by URL.

May import `isolation`, `spec`, `replies` and `core`.
"""
