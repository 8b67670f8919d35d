"""Starting or joining Ray, hosting models on Serve, and deciding where they go.

Every private Ray call is in `ray_compat`. May import `models`, `isolation`, `spec` and the packages
below them.
"""
