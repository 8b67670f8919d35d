"""Creates, finds, stops and deletes runs, and records which driver owns each."""

import secrets
import time
from dataclasses import dataclass, fields
from typing import Any, Literal

import msgspec
import sqlalchemy as sql

from scoreyard.core.errors import InputError, RunStoppedError
from scoreyard.spec.plan import Plan
from scoreyard.store import schema, snapshots
from scoreyard.store.database import Store
from scoreyard.store.owner import is_alive, new_owner
from scoreyard.store.schema import participants, runs

Status = Literal["queued", "running", "awaiting_labels", "completed", "failed", "stopped"]

_POSITIONS_A_DELETE = 5000

OWNER_WRITE = (
    runs.update()
    .where(runs.c.number == sql.bindparam("its_number"))
    .where(runs.c.owner.is_not_distinct_from(sql.bindparam("its_owner", type_=sql.Text)))
    .returning(runs.c.stop_requested)
)


@dataclass
class Run:
    """A run's row: its status, its owner and its progress, counted in items for each model."""

    number: int
    id: str
    name: str
    status: Status
    message: str | None
    created: float
    updated: float
    owner: str | None
    total: int
    inferred: int
    done: int
    failed: int
    reused_responses: int
    reused_scores: int

    @property
    def interrupted(self) -> bool:
        """Whether it stopped or failed before finishing."""
        return self.status in ("stopped", "failed")

    def summary(self) -> dict[str, Any]:
        """Return its id, status and progress, as the JSON outputs show them."""
        return {
            "run": self.id,
            "name": self.name,
            "status": self.status,
            "message": self.message,
            "created": self.created,
            "progress": {"total": self.total, "done": self.done, "failed": self.failed},
        }


def list_runs(store: Store, *where: Any, limit: int | None = None, offset: int = 0) -> list[Run]:
    """Return the matching runs, newest first. One whose driver has died shows as stopped."""
    query = sql.select(*(runs.c[field.name] for field in fields(Run))).where(*where)
    query = query.order_by(runs.c.number.desc()).limit(limit).offset(offset)
    found = [Run(*row) for row in store.rows(query)]
    for run in found:
        if run.status == "running" and not is_alive(run.owner, run.updated):
            run.status, run.message = "stopped", "Its driver ended before the run did."
    return found


def find_run(store: Store, reference: str) -> Run:
    """Find a run by its id, the start of its id, its name (the newest of that name) or `latest`."""
    for condition in (runs.c.id == reference, runs.c.name == reference):
        if found := list_runs(store, condition, limit=1):
            return found[0]
    if reference == "latest":
        found = list_runs(store, limit=1)
    elif len(reference) >= 4:
        found = list_runs(store, runs.c.id.startswith(reference, autoescape=True), limit=2)
    if len(found) > 1:
        raise InputError(
            "Several runs start with {run!r}. Give more of the id.",
            code="ambiguous_run",
            run=reference,
        )
    if not found:
        raise InputError(
            "There is no run {run!r}. `scoreyard runs` lists them.", code="no_run", run=reference
        )
    return found[0]


def runs_like(store: Store, plan: Plan) -> list[Run]:
    """Return the newest runs whose plans have the same fingerprint as this one."""
    return list_runs(store, runs.c.fingerprint == plan.fingerprint(), limit=20)


def runs_with(store: Store, identities: list[str], limit: int) -> list[Run]:
    """The newest runs that stored results of any of these models or judges."""
    having = sql.select(participants.c.run).where(participants.c.identity.in_(identities))
    return list_runs(store, runs.c.number.in_(having), runs.c.inferred > 0, limit=limit)


def load_plan(store: Store, run: Run) -> Plan:
    """Return the plan that a run was stored with."""
    return plan_of_number(store, run.number)


def plan_of_number(store: Store, number: int) -> Plan:
    """Return the plan of the run with this number. Raise InputError if it was deleted."""
    if not (found := store.rows(sql.select(runs.c.plan).where(runs.c.number == number))):
        raise InputError(
            "A run was deleted while it was being read. Try again.", code="run_deleted"
        )
    return msgspec.json.decode(found[0].plan, type=Plan)


def save_plan(store: Store, run: Run, plan: Plan) -> None:
    """Replace a run's stored plan."""
    update_run(store, run, plan=msgspec.json.encode(plan).decode(), fingerprint=plan.fingerprint())


def update_run(store: Store, run: Run, **values: Any) -> None:
    """Set columns of a run's row, whoever owns it."""
    with store.begin() as connection:
        connection.execute(runs.update().where(runs.c.number == run.number).values(values))


def create_run(store: Store, plan: Plan, status: Status = "running") -> Run:
    """Store a new run. If its status is `running`, this process owns it."""
    now, run_id = time.time(), secrets.token_hex(5)
    insert = runs.insert().values(
        id=run_id,
        name=plan.name,
        fingerprint=plan.fingerprint(),
        status=status,
        created=now,
        updated=now,
        owner=new_owner() if status == "running" else None,
        stop_requested=False,
        total=plan.total,
        plan=msgspec.json.encode(plan).decode(),
    )
    with store.begin() as connection:
        number = connection.execute(insert.returning(runs.c.number)).scalar_one()
        members = [
            {"run": number, "role": role, "name": model.name, "identity": model.identity}
            for role, model in plan.participants()
        ]
        connection.execute(participants.insert(), members)
        snapshots.attach(connection, number, {data.snapshot for data in plan.datasets})
    return find_run(store, run_id)


def take_over(store: Store, run: Run) -> bool:
    """Make this process the owner of a run that has no live one. False if another was first."""
    if run.status == "running":
        return False
    owner = new_owner()
    unchanged = (runs.c.number == run.number) & (runs.c.updated == run.updated)
    claim = {"status": "running", "message": None, "stop_requested": False, "owner": owner}
    with store.begin() as connection:
        update = runs.update().where(unchanged).values(**claim, updated=time.time())
        if not connection.execute(update).rowcount:
            return False
    run.status, run.message, run.owner = "running", None, owner
    return True


def write_as_owner(
    connection: sql.Connection, run: Run, update: sql.Update = OWNER_WRITE, /, **values: Any
) -> bool:
    """Update a run, which is also its heartbeat. Return whether a stop was requested.

    Raise RunStoppedError if this process no longer owns the run.
    """
    own = {"its_number": run.number, "its_owner": run.owner, "updated": time.time()}
    requested = connection.execute(update, own | values).scalar()
    if requested is None:
        raise RunStoppedError("Another process has taken this run over, or deleted it.")
    return bool(requested)


def finish(store: Store, run: Run, status: Status, message: str | None = None) -> None:
    """Give a run its final status, and give up owning it."""
    with store.begin() as connection:
        write_as_owner(connection, run, status=status, message=message, owner=None)
    run.status, run.message, run.owner = status, message, None


def stop_run(store: Store, run: Run, wait: float = 30) -> Run:
    """Ask a run's driver to stop, and return the run once it has, or after `wait` seconds."""
    queued = (runs.c.number == run.number) & (runs.c.status == "queued")
    with store.begin() as connection:
        connection.execute(
            runs.update().where(queued).values(status="stopped", updated=time.time())
        )
    update_run(store, run, stop_requested=True)
    deadline = time.monotonic() + wait
    while (run := find_run(store, run.id)).status == "running" and time.monotonic() < deadline:
        time.sleep(0.1)
    return run


def delete_run(store: Store, run: Run) -> None:
    """Delete a run and its results, in small steps so that other runs can go on writing."""
    plan = load_plan(store, run)
    update_run(store, run, status="failed", message="It was partly deleted.", owner=None)
    for place, dataset in enumerate(plan.datasets):
        for stop in range(0, dataset.size, _POSITIONS_A_DELETE):
            with store.begin() as connection:
                for table in (schema.scores, schema.responses):
                    own = (table.c.run == run.number) & (table.c.dataset == place)
                    early = table.c.position < stop + _POSITIONS_A_DELETE
                    if table is schema.responses:
                        filed = sql.select(table.c.key).where(own, early)
                        keys = schema.response_keys
                        connection.execute(
                            keys.delete().where(keys.c.key.in_(filed), keys.c.run == run.number)
                        )
                    connection.execute(table.delete().where(own, early))
    with store.begin() as connection:
        for table in reversed(schema.metadata.sorted_tables):
            for key in table.foreign_keys:
                if key.references(runs):
                    connection.execute(table.delete().where(key.parent == run.number))
        connection.execute(runs.delete().where(runs.c.number == run.number))
    snapshots.drop_unused(store)
