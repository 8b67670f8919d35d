"""Prints results and progress in the terminal.

Uses no sibling subpackage.
"""
