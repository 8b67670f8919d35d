"""A hosted model's files: finding, fingerprinting and checking checkpoints and adapters.

Imports no other subpackage of `models`.
"""
