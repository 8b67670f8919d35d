import shutil
from importlib.metadata import distribution

import pytest

from scoreyard.scoring import code_digest as module
from scoreyard.scoring.code_digest import code_digest, dependencies
from scoreyard.scoring.registry import build_metric, metric_class, metric_types

METRICS = {
    "number": {"type": "number"},
    "code": {"type": "code"},
    "judge": {"type": "judge_score", "judge": "big"},
    "cosine": {"type": "cosine", "model": "small"},
    "cascade": {"type": "judge_score", "rule": "number"},
    "human": {"type": "human"},
}


def digests():
    module.module_digest.cache_clear()
    found = {name: code_digest(build_metric(options)) for name, options in METRICS.items()}
    module.module_digest.cache_clear()
    return found


@pytest.mark.parametrize(
    ("path", "changed"),
    [
        ("scoring/extraction/numerals.py", {"number", "cascade"}),
        ("replies/reasoning.py", {"judge"}),
        ("models/engines/embedding.py", {"cosine"}),
        ("scoring/user_code/child.py", set()),
        ("scoring/judging/grammar.py", {"judge", "cascade"}),
        ("isolation/sandbox/child.py", {"code"}),
        ("scoring/metrics/human.py", set()),
        ("spec/model.py", set()),
    ],
)
def test_an_edit_changes_the_digests_of_the_metrics_that_use_it(
    path, changed, tmp_path, monkeypatch
):
    before = digests()
    copy = shutil.copytree(module._ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(module, "_ROOT", copy)
    assert digests() == before
    (copy / path).write_text((copy / path).read_text() + "\nLIMIT = 1\n")
    assert {name for name, found in digests().items() if found != before[name]} == changed


def test_another_release_of_a_library_changes_the_digest(tmp_path, monkeypatch):
    def of_math():
        module.module_digest.cache_clear()
        return code_digest(build_metric({"type": "math"}))

    before = of_math()
    (tmp_path / "mpmath-99.dist-info").mkdir()  # sympy needs it, and `math` never imports it.
    (tmp_path / "mpmath-99.dist-info" / "METADATA").write_text("Name: mpmath\nVersion: 99\n")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        assert of_math() != before
    assert of_math() == before


@pytest.mark.parametrize("name", metric_types())
def test_each_library_is_installed_under_the_name_that_imports_it(name):
    files, libraries = dependencies(metric_class(name).__module__)
    assert files and all(distribution(library).version for library in libraries)
