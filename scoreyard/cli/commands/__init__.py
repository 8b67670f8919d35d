"""The commands, a few related ones to a module.

May use `views`.
"""
