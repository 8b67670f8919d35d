import json
import os
import subprocess
import sys

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from scoreyard.cli import main
from scoreyard.store.database import open_store
from tests.checkpoints import save_adapter, save_checkpoint  # noqa: F401
from tests.endpoint import Endpoint, sums
from tests.postgres import Postgres
from tests.publisher import publisher  # noqa: F401
from tests.ray_cluster import Cluster
from tests.support import SMALL_MODEL, write_jsonl

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """When tests run side by side, those on Ray stay together and share one cluster."""
    for item in items:
        if "cluster" in item.fixturenames or item.get_closest_marker("ray"):
            item.add_marker(pytest.mark.xdist_group("ray"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's store, or joins the user's cluster."""
    monkeypatch.setenv("SCOREYARD_HOME", str(tmp_path / "home"))
    for name in ("SCOREYARD_DATABASE_URL", "SCOREYARD_TOKEN", "RAY_ADDRESS"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def each_store(request, home, monkeypatch):
    """Run a test on each kind of store."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("SCOREYARD_DATABASE_URL", url)
    store = open_store()
    yield store
    store.engine.dispose()


@pytest.fixture
def endpoint():
    server = Endpoint()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def cluster():
    """One two-node cluster for all tests, which reach it from drivers of their own."""
    started = Cluster("--num-cpus=2")
    try:
        started.replace_second_node()
        yield started
    finally:
        started.close()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A Llama with random weights and a real tokenizer, for tests of hosting, not of answers."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

    folder, tokenizer = tmp_path_factory.mktemp("tiny"), AutoTokenizer.from_pretrained(SMALL_MODEL)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=len(tokenizer), num_hidden_layers=2, initializer_range=0.5, **sizes
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def make_spec(tmp_path, endpoint):
    """Write a dataset of sums and a spec for it. By default the model `half` answers."""

    def make(rows=10, metrics=None, **spec):
        write_jsonl(tmp_path / "sums.jsonl", sums(rows) if isinstance(rows, int) else rows)
        dataset = {"path": "sums.jsonl", "metrics": metrics or {"right": {"type": "number"}}}
        whole = {"models": {"half": endpoint.model("half")}, "datasets": {"sums": dataset}, **spec}
        path = tmp_path / "spec.yaml"
        path.write_text(json.dumps(whole))
        return path

    return make


class Outcome:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture
def cli():
    """Run a command in this process, which is quick. Not for commands that start Ray."""

    def call(*arguments):
        with CliRunner().isolation() as (out, err, _), pytest.raises(SystemExit) as ended:
            try:
                main([str(argument) for argument in arguments])
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
                printed = out.getvalue().decode(), err.getvalue().decode()
        return Outcome(ended.value.code, *printed)

    return call


class Command:
    """A command in a process of its own."""

    def __init__(self, folder, arguments, environment):
        self._out, self._err = folder / "out", folder / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "scoreyard", *map(str, arguments)],
                env={**os.environ, **environment},
                stdout=out,
                stderr=err,
            )

    @property
    def err(self):
        return self._err.read_text()

    def wait(self, seconds=200):
        return Outcome(self.process.wait(seconds), self._out.read_text(), self._err.read_text())


@pytest.fixture
def launch(tmp_path_factory):
    started = []

    def start(*arguments, environment=None):
        started.append(Command(tmp_path_factory.mktemp("command"), arguments, environment or {}))
        return started[-1]

    yield start
    for command in started:
        command.process.kill()
        command.process.wait()
