"""IFEval's 25 verifiable instructions (Zhou et al., 2023), written from their behaviour.

Imports no other subpackage.
"""
