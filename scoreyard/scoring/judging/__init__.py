"""What the judged metrics share: writing the question, asking it, and reading the reply.

Imports no other subpackage.
"""
