"""One run's report, and its responses with their scores.

May use `aggregate`.
"""
