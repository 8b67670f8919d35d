"""Where and when a run's hosted models are loaded. Only `survey` touches Ray or a disk.

May import `cluster.ray_compat`, and not `hosting`.
"""
