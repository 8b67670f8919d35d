"""Runs untrusted Python in a confined child of a warm fork server.

The server loads this package under a name of its own, without the rest of Scoreyard, so that it
starts fast and forks cheaply. Only `client` may import Scoreyard; the rest use relative imports.
"""
