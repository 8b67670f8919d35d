"""The default port and the token's location, shared by the service, its command and its client."""

DEFAULT_PORT = 8600
TOKEN_VARIABLE, TOKEN_FILE = "SCOREYARD_TOKEN", "token"
