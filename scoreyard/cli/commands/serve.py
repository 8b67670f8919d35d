"""The command that runs the HTTP service."""

import os
from pathlib import Path
from typing import Annotated

import typer

from scoreyard.cli.output import say
from scoreyard.core.home import home
from scoreyard.web.defaults import DEFAULT_PORT, TOKEN_FILE, TOKEN_VARIABLE


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535)] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Registers models, and sets limits.")
    ] = None,
) -> None:
    """Serve the HTTP API and the pages, and keep registered models warm."""
    from scoreyard.cli.views.progress import Lines
    from scoreyard.web.auth.users import operator_token
    from scoreyard.web.config import load_config
    from scoreyard.web.server.launch import serve_until_stopped

    def ready() -> None:
        where = TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else home() / TOKEN_FILE
        name = f"[{host}]" if ":" in host else host
        say(f"Scoreyard is at http://{name}:{port} (its token is in {where}). Ctrl-C stops it.")

    operator_token()
    serve_until_stopped(load_config(config), host, port, Lines(), ready)
