"""Where workers run: in the driver's process, or as Ray Data actors beside Serve replicas.

May import `driver` and `worker`.
"""
