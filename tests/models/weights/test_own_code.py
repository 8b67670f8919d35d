"""Models that come with Python code of their own."""

import json
import shutil

import pytest

import scoreyard
from scoreyard.core.errors import InputError
from scoreyard.models.weights.inspection import architecture
from tests.models.hosted_support import hosted, planned

TRUST = {"trust_remote_code": True}
SETTINGS = """
from transformers import LlamaConfig

class OwnConfig(LlamaConfig):
    model_type = "own"
"""
CODE = """
from transformers import LlamaForCausalLM
from .settings import OwnConfig

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig

    def forward(self, *arguments, **named):
        output = super().forward(*arguments, **named)
        output.logits[..., 39] += 1000  # The token of "7".
        return output
"""


@pytest.fixture
def folder(publisher, tiny_model, tmp_path, monkeypatch):
    modules = str(tmp_path / "modules")
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", modules)
    folder = shutil.copytree(tiny_model, publisher.root / "maker" / "own")
    config = json.loads((folder / "config.json").read_text()) | {
        "model_type": "own",
        "auto_map": {"AutoConfig": "settings.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"},
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(CODE)
    (folder / "settings.py").write_text(SETTINGS)
    return folder


def test_its_code_is_downloaded_and_run_only_if_it_is_trusted(folder, publisher, make_spec, cli):
    def run(**options):
        models = {"own": hosted("maker/own", **options)}
        return cli(
            "run", make_spec(1, models=models, generation={"max_tokens": 3}), "--executor=local"
        )

    assert "`engine_args: {trust_remote_code: true}`" in run().err
    assert not any(path.endswith(".py") for path in publisher.asked)
    trusted = run(engine_args=TRUST)
    assert trusted.code == 0, trusted.err
    assert [item["output"] for item in scoreyard.items("latest")] == ["777"]


def test_other_code_makes_it_another_model(folder):
    def seen():
        return planned(own=hosted(folder, engine_args=TRUST))[0].identity, architecture(folder)

    before = seen()
    (folder / "own.py").write_text(CODE.replace("39", "40"))
    assert not set(before) & set(seen())


@pytest.mark.parametrize("word", ["no", "off", "false", "yes"])
@pytest.mark.parametrize(
    ("section", "key"),
    [("engine_args", "trust_remote_code"), ("chat_template_args", "enable_thinking")],
)
def test_text_is_never_taken_for_true(folder, section, key, word):
    with pytest.raises(InputError, match=f"`{key}` must be true or false"):
        planned(own=hosted(folder, **{section: {key: word}}))
