"""A hosted model as a Ray Serve application."""

import threading
from typing import Any

from ray import serve

from scoreyard.cluster import ray_compat
from scoreyard.cluster.hosting.replica import ModelReplica
from scoreyard.models.engines.config import EngineConfig
from scoreyard.spec.plan import PlannedModel

DEPLOYMENT = "engine"
RESIDENT_PREFIX = "scoreyard-resident-"

# Serve changes cloudpickle's global state while it builds a deployment.
_deploying = threading.Lock()


def resident_app(model: PlannedModel) -> str:
    """Return the name of the application in which the service keeps a model loaded for runs."""
    return RESIDENT_PREFIX + model.identity[:16]


def deploy(app: str, model: PlannedModel, engine_config: EngineConfig, **overrides: Any) -> Any:
    """Deploy replicas that load one model, and return the handle without waiting for them."""
    options = model.options
    actor = actor_options(
        engine_config.load.gpus, options.get("resources", {}), options.get("labels", {})
    )
    own = {"num_replicas": options.get("replicas", 1), "ray_actor_options": actor}
    return deploy_replicas(app, engine_config, **(own | overrides))


def actor_options(gpus: float, resources: dict[str, float], labels: dict[str, str]) -> Any:
    """Return a replica's `ray_actor_options`."""
    selector = {"label_selector": labels} if labels else {}
    return {"num_cpus": 0, "num_gpus": gpus, "resources": resources, **selector}


def deploy_replicas(app: str, engine_config: EngineConfig | None, **overrides: Any) -> Any:
    """Deploy an application. With no `engine_config`, replicas load whatever callers ask for."""
    settings = {
        "name": DEPLOYMENT,
        "max_ongoing_requests": 4096,
        "max_constructor_retry_count": 3,
        "graceful_shutdown_wait_loop_s": 0.1,
        "graceful_shutdown_timeout_s": 1,
        "health_check_period_s": 2,
        "health_check_timeout_s": 120,
    }
    quiet = {"log_level": "WARNING", "enable_access_log": False}
    with _deploying:
        bound = serve.deployment(ModelReplica, **{**settings, **overrides}).bind(engine_config)
        return ray_compat.run_application(bound, app, quiet)
