"""What the service runs on: its port, its child processes, its models and its start on Ray Serve.

Imports no other subpackage of `web`.
"""
