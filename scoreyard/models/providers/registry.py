"""Finds a model's provider, which is imported only then."""

from functools import cache

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.plugins import module_names, plugin_classes
from scoreyard.models.providers.base import Provider, ProviderContext
from scoreyard.spec.plan import PlannedModel

_NO_PROTOCOLS = "base", "http", "registry", "hosted", "stored"


@cache
def provider_class(name: str) -> type[Provider]:
    """Return the provider in the module of this name."""
    return plugin_classes(__package__, Provider, name)[0]


def require_protocol(name: str) -> None:
    """Raise InputError unless a spec may give this as the `provider` of a `base_url`."""
    known = [each for each in module_names(__package__) if each not in _NO_PROTOCOLS]
    if name not in known:
        raise InputError(f"unknown provider {name!r}. {suggest(name, known)}")


def open_provider(model: PlannedModel, context: ProviderContext) -> Provider:
    """Return a provider that is ready to call the model. The caller closes it."""
    return provider_class(model.provider)(model, context)


def concurrency(model: PlannedModel) -> int:
    """Return the most calls that the model may have in flight."""
    default = provider_class(model.provider).default_concurrency(model)
    return int(model.options.get("max_concurrency", default))
