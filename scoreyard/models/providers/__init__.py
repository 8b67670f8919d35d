"""The ways of reaching a model, one a module. A spec's `provider` names the module.

May import `models.weights`, `models.engines.base`, `models.errors` and `models.calling.tokens`."""
