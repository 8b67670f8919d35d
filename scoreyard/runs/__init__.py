"""From a spec to stored results: the plan, the driver, the workers and the executors.

May import `cluster`, `solvers` and the packages below them.
"""
