"""The routes of the HTTP API, each a thin shell over the library."""
