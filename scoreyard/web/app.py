"""Builds the app. `uvicorn --factory scoreyard.web.app:create_app` serves it without Ray."""

from importlib.metadata import version

from fastapi import FastAPI

from scoreyard.web import pages
from scoreyard.web.api import (
    boards,
    datasets,
    definitions,
    evaluate,
    models,
    results,
    review,
    runs,
    tokens,
)
from scoreyard.web.auth import sign_in
from scoreyard.web.auth.middleware import AuthMiddleware
from scoreyard.web.config import Config, load_config
from scoreyard.web.errors import handle_errors
from scoreyard.web.server.model_registry import ModelRegistry
from scoreyard.web.service import Service

ROUTERS = [
    sign_in.router,
    evaluate.router,
    datasets.router,
    definitions.router,
    runs.router,
    results.router,
    boards.router,
    models.router,
    tokens.router,
    review.router,
    pages.router,
]


def create_app(config: Config | None = None, registry: ModelRegistry | None = None) -> FastAPI:
    """Build the app. The store and the operator's token come from the environment."""
    config = config or load_config()
    service = Service(config, registry or ModelRegistry(config))
    app = FastAPI(
        title="Scoreyard",
        version=version("scoreyard"),
        lifespan=lambda _: service.running(),
        # FastAPI's own documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.add_middleware(AuthMiddleware, users=service.users, config=config)
    handle_errors(app)
    for router in ROUTERS:
        app.include_router(router)
    return app
