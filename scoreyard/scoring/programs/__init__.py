"""Turns a dataset row and a model's reply into a Python program to run.

Imports no other subpackage.
"""
