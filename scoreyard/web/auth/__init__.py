"""Authentication and roles: tokens, browser sessions and the sign-in page.

Imports no other subpackage of `web`.
"""
