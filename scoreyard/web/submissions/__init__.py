"""Specs that are sent over HTTP: what they may say, and how they become the library's specs.

Imports no other subpackage of `web`.
"""
