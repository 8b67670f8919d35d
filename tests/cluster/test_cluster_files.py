"""The files in cluster/, as far as they can be checked with no cloud and no Kubernetes."""

import json
import re
import subprocess
from importlib.resources import files

import jsonschema
import pytest
from ray.serve.schema import ServeDeploySchema

from scoreyard.cluster.connection import private_environment
from scoreyard.spec.base import parse_yaml, read_yaml
from scoreyard.web.config import load_config
from tests.support import ROOT

CLUSTER = ROOT / "cluster"
DOCKERFILE = (CLUSTER / "Dockerfile").read_text()
ADMITTED = (CLUSTER / "Dockerfile.dockerignore").read_text()


def test_the_ray_up_file_fits_rays_schema():
    schema = json.loads((files("ray") / "autoscaler" / "ray-schema.json").read_text())
    jsonschema.validate(read_yaml(CLUSTER / "ray-up.yaml"), schema)


@pytest.mark.parametrize(("settings", "starts"), [("SCOREYARD_DATABASE_URL=x", True), ("", False)])
def test_a_head_starts_with_its_token_and_only_with_a_durable_store(tmp_path, settings, starts):
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets" / "env").write_text(settings)
    start = read_yaml(CLUSTER / "ray-up.yaml")["head_start_ray_commands"][-1]
    script = f'ray() {{ echo "$RAY_AUTH_TOKEN_PATH"; }}; {start}'
    environment = {"HOME": str(tmp_path), "PATH": ""}
    ran = subprocess.run(
        ["/bin/bash", "-c", script], env=environment, capture_output=True, text=True
    )
    assert ran.stdout == (f"{tmp_path}/secrets/ray-token\n" if starts else "")


def test_the_image_is_as_quiet_as_the_embedded_cluster():
    private = private_environment(ROOT)
    for name in ["RAY_AUTH_MODE", *(name for name in private if "USAGE" in name)]:
        assert f"{name}={private[name]}" in DOCKERFILE
    assert "> ray_bootstrap_config.yaml" in DOCKERFILE
    for line in re.findall(r"^COPY (?:--\S+ )?(.*) \S+$", DOCKERFILE, re.MULTILINE):
        assert all((ROOT / source).exists() for source in line.split())
        assert {f"!{source}" for source in line.split()} <= set(ADMITTED.split())


def test_the_image_has_the_projects_python_the_cards_and_every_extra_for_users():
    assert f"FROM python:{(ROOT / '.python-version').read_text().strip()}-slim" in DOCKERFILE
    assert "ENV NVIDIA_VISIBLE_DEVICES=all" in DOCKERFILE
    assert "ARG EXTRAS=vllm,postgres,s3" in DOCKERFILE


def test_every_node_names_its_machine_image():
    kinds = read_yaml(CLUSTER / "ray-up.yaml")["available_node_types"].values()
    [placeholder] = {kind["node_config"]["ImageId"] for kind in kinds}
    assert f"s/{placeholder}/" in (ROOT / "docs" / "cluster.md").read_text()


@pytest.mark.parametrize(
    ("name", "key"), [("rayjob.yaml", "rayClusterSpec"), ("rayservice.yaml", "rayClusterConfig")]
)
def test_a_manifest_asks_for_a_token_and_names_what_it_mounts(name, key):
    cluster = read_yaml(CLUSTER / name)["spec"][key]
    assert cluster["authOptions"]["mode"] == "token"
    assert f"ray=={cluster['rayVersion']}" in (ROOT / "constraints.txt").read_text().split()
    assert "--constraint /opt/scoreyard/constraints.txt" in DOCKERFILE
    [head] = cluster["headGroupSpec"]["template"]["spec"]["containers"]
    assert {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"} in head["env"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = group["template"]["spec"]
        [container] = pod["containers"]
        assert container["envFrom"] == [{"secretRef": {"name": "scoreyard"}}]
        assert [m["name"] for m in container["volumeMounts"]] == [v["name"] for v in pod["volumes"]]


def test_the_manifests_run_what_the_repository_holds():
    text = read_yaml(CLUSTER / "rayservice.yaml")["spec"]["serveConfigV2"]
    deployed = ServeDeploySchema.model_validate(parse_yaml(text.encode(), "it"))
    assert deployed.proxy_location == "EveryNode"  # Which the workers' readiness probe asks.
    [app] = deployed.applications
    [usual] = read_yaml(ROOT / "serve" / "config.yaml")["applications"]
    assert app.import_path == usual["import_path"] and load_config(app.args).models
    for path in read_yaml(CLUSTER / "rayjob.yaml")["spec"]["entrypoint"].split()[1:]:
        assert (ROOT / path.removeprefix("/home/ray/")).is_file()
