"""Reads the answer out of a reply, without looking at the reference.

Imports no other subpackage.
"""
