"""Create, read, update and delete for the named datasets, metrics and templates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from scoreyard.core.errors import suggest
from scoreyard.store import definitions
from scoreyard.web.errors import ConflictError, ForbiddenError, NotFoundError
from scoreyard.web.service import Service


@dataclass(frozen=True)
class Entries:
    """The entries of one kind: those in the store, and the read-only ones in the config."""

    service: Service
    kind: definitions.Kind

    def listed(self) -> list[definitions.Entry]:
        """Return all the entries."""
        stored = definitions.read_entries(self.service.store, self.kind)
        return [{"registered": False, **entry} for entry in (stored | self._registered()).values()]

    def find(self, name: str) -> definitions.Entry:
        """Return an entry, or raise `NotFoundError`."""
        found = definitions.read_entries(self.service.store, self.kind, name) | self._registered()
        if name not in found:
            known = (entry["name"] for entry in self.listed())
            raise NotFoundError(
                "There is no {kind} {name!r}. {hint}",
                code="no_entry",
                kind=self.kind,
                name=name,
                hint=suggest(name, known),
            )
        return {"registered": False, **found[name]}

    def editable(self, name: str) -> definitions.Entry:
        """Return an entry, unless it comes from the config."""
        if (entry := self.find(name))["registered"]:
            raise ForbiddenError(f"The {self.kind} {name!r} is set in the service's config.")
        return entry

    def add(self, name: str, body: Mapping[str, Any]) -> definitions.Entry:
        """Store an entry under a name that is free."""
        store = self.service.store
        if name in self._registered() or not definitions.add_entry(store, self.kind, name, body):
            raise ConflictError(
                "There is a {kind} called {name!r} already.",
                code="entry_name_taken",
                kind=self.kind,
                name=name,
            )
        return self.find(name)

    def replace(self, old: definitions.Entry, body: Mapping[str, Any] | None) -> None:
        """Replace an entry, or with None delete it, unless it has changed since it was read."""
        if not definitions.replace_entry(self.service.store, self.kind, old, body):
            raise ConflictError(
                "The {kind} {name!r} has just been changed. Try again.",
                code="entry_changed",
                kind=self.kind,
                name=old["name"],
            )

    def _registered(self) -> dict[str, definitions.Entry]:
        """Their paths and their code are not shown."""
        config = self.service.config
        shown: dict[str, dict[str, Any]] = {}
        if self.kind == "metric":
            shown = {name: {"options": {"type": m.type}} for name, m in config.metrics.items()}
        elif self.kind == "dataset":
            shown = {name: {} for name in config.datasets}
        return {
            name: {"name": name, "registered": True, "description": "", **entry}
            for name, entry in shown.items()
        }
