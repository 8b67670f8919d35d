"""The endpoint client against a server that others wrote: `transformers serve`."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

import scoreyard
from scoreyard.models.weights import model_files
from tests.ray_cluster import free_port, wait_until
from tests.support import SMALL_MODEL


@pytest.fixture
def server(tmp_path):
    folder = str(model_files.fetch(SMALL_MODEL, model_files.fingerprint(SMALL_MODEL)))
    port, log = free_port(), tmp_path / "server.log"
    command = [Path(sys.executable).with_name("transformers"), "serve", folder]
    command += ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):

        def listening():
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(listening, "the server", 150)
            yield {"base_url": f"http://127.0.0.1:{port}/v1", "model": folder, "max_concurrency": 2}
        finally:
            process.kill()


def test_it_answers_as_the_same_weights_do_when_hosted(server, make_spec):
    rows = [
        {"prompt": "What is the capital of France?", "completion": "Paris"},
        {"prompt": "Tell a long story about a fox.", "completion": "badger"},
    ]
    models = {"served": server, "hosted": {"hosted": SMALL_MODEL, "dtype": "float32"}}
    metrics = {"has": {"type": "match", "op": "contains"}}
    spec = make_spec(rows, metrics, models=models, generation={"max_tokens": 12})
    report = scoreyard.run(spec, executor="local")
    served, hosted = (
        [(i["output"], i["cut_off"]) for i in scoreyard.items("latest") if i["model"] == name]
        for name in models
    )
    assert served == hosted and [cut_off for _, cut_off in served] == [False, True]
    assert [model["score"] for model in report["models"].values()] == [50, 50]
    assert len({model["usage"]["input_tokens"] for model in report["models"].values()}) == 1
