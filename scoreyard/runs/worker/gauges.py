"""A worker's figures as Ray metrics. cluster/grafana.json draws them."""

from scoreyard.cluster.ray_compat import Counter, Gauge
from scoreyard.runs.protocol import ResultBatch
from scoreyard.runs.worker.clients import ClientPool

_TAGS = ("run", "model", "role")


class Gauges:
    """Publishes one worker's counts of items, tokens, retries and slots."""

    def __init__(self, run: str) -> None:
        self._run = run
        self._items = Counter("scoreyard_items", "Items that ended.", (*_TAGS, "outcome"))
        self._tokens = Counter("scoreyard_tokens", "Tokens used.", (*_TAGS, "direction"))
        self._retries = Counter("scoreyard_retries", "Calls that were tried again.", _TAGS)
        self._used = Gauge("scoreyard_slots_used", "Calls in flight from one worker.", _TAGS)
        self._cap = Gauge("scoreyard_slots_cap", "Calls allowed in flight in all.", _TAGS)

    def update(self, batch: ResultBatch, client_pool: ClientPool) -> None:
        for results in batch.results.values():
            for (model, outcome), count in results.ended.items():
                self._add(self._items, count, "candidate", model, outcome=outcome)
        for (role, model), usage in batch.usages.items():
            self._add(self._tokens, usage.input_tokens, role, model, direction="input")
            self._add(self._tokens, usage.output_tokens, role, model, direction="output")
            self._add(self._retries, usage.retries, role, model)
        for (role, model), client in client_pool.clients.items():
            tags = {"run": self._run, "model": model, "role": role}
            self._used.set(client.slots.used, tags)
            self._cap.set(client.slots.cap, tags)

    def _add(self, counter: Counter, count: int, role: str, model: str, **tags: str) -> None:
        if count:
            counter.inc(count, {"run": self._run, "model": model, "role": role, **tags})
