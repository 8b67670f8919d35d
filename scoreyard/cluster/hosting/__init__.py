"""Hosted models on Ray Serve: the applications, their replicas, and the client that calls them.

May import `placement` and the modules at the top of `cluster`.
"""
