"""Runs untrusted Python in a confined child of a fork server that stays up between jobs.

The server loads this package under a name of its own, without the rest of Scoreyard, so that it
starts fast and forks cheaply. Only `client` may import `core`; the rest import only each other.
"""
