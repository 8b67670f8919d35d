"""Reaches models: providers, limits and retries, and the engines that run hosted weights.

May import `replies`, `isolation`, `spec` and `core`. Nothing here needs Ray.
"""
