"""The Python API: the functions that `import scoreyard` offers, and previews.

May import `review`, `runs`, `reports` and the packages below them.
"""
