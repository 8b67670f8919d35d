"""Imports point one way, and the light packages stay light."""

import ast
import pkgutil
import subprocess
import sys
from collections import Counter

import pytest

import scoreyard
from tests.support import ROOT

LAYERS = [
    {"core"},
    {"isolation", "spec", "replies"},
    {"store", "models", "scoring", "data", "stats"},
    {"cluster", "solvers"},
    {"runs", "reports"},
    {"review"},
    {"api"},
    {"web"},
    {"cli"},
]
LEVEL = {package: level for level, layer in enumerate(LAYERS) for package in layer}


def imports(package):
    for path in (ROOT / "scoreyard" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


@pytest.mark.parametrize("package", sorted(LEVEL))
def test_a_package_imports_only_lower_layers(package):
    used = {parts[1] for parts in imports(package) if parts[0] == "scoreyard" and parts[1:]}
    assert {other for other in used - {package} if LEVEL.get(other, -1) >= LEVEL[package]} == set()


@pytest.mark.parametrize("package", ["spec", "data", "scoring", "stats"])
def test_a_light_package_needs_neither_ray_nor_torch(package):
    assert not {"ray", "torch"} & {parts[0] for parts in imports(package)}


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, scoreyard.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ray", "numpy", "sqlalchemy", "aiohttp", "fastapi"} & set(loaded)


def test_the_public_names():
    assert scoreyard.__all__ == [
        *("InputError", "ScoreyardError", "compare", "export", "gate", "history", "items"),
        *("leaderboard", "report", "resume", "run"),
    ]
    assert all(getattr(scoreyard, name) for name in scoreyard.__all__)


def test_every_package_has_a_layer():
    folders = {path.parent.name for path in (ROOT / "scoreyard").glob("*/__init__.py")}
    assert folders == LEVEL.keys()


def test_no_folder_but_that_of_the_metrics_holds_more_than_15_modules():
    counts = Counter(path.parent for path in (ROOT / "scoreyard").rglob("*.py"))
    assert [folder.name for folder, count in counts.items() if count > 15] == ["metrics"]


def test_no_public_class_name_means_two_things():
    trees = (ast.parse(path.read_text()) for path in (ROOT / "scoreyard").rglob("*.py"))
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


@pytest.mark.parametrize(
    "path",
    [
        "scoreyard.client:Client",
        "scoreyard.data:open_dataset",
        "scoreyard.stats.estimates:bounds",
        "scoreyard.stats.stopping:Monitor",
        "scoreyard.cli:main",
        "scoreyard.web.app:create_app",
        "scoreyard.web.deployment:build",
    ],
)
def test_the_documented_import_paths(path):
    assert callable(pkgutil.resolve_name(path))


@pytest.mark.parametrize("package", sorted(LEVEL.keys() - {"store"}))
def test_only_the_store_writes_sql(package):
    assert "sqlalchemy" not in {parts[0] for parts in imports(package)}
