"""People label responses: to score the `human` metric, and to audit a judge.

May import `runs`, `reports` and the packages below them.
"""
