import asyncio
import json
import socket

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from scoreyard.core.errors import InputError, ItemError
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.config import EngineConfig
from scoreyard.models.engines.embedding import load
from tests.models.engine_support import linked_copy, model_folder
from tests.support import SMALL_MODEL

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SETTINGS = LoadOptions(dtype="float32", threads=1)
TEXTS = [
    "The cat sleeps on the sofa.",
    "猫在沙发上睡觉。",
    "股市今天大幅下跌，投资者十分担心。",
    "",
]


@pytest.fixture(scope="module")
def engine():
    engine = load(model_folder(MODEL), SETTINGS)
    yield engine
    asyncio.run(engine.close())


@pytest.fixture(scope="module")
def states():
    """Each text's token states, computed alone."""
    tokenizer = AutoTokenizer.from_pretrained(model_folder(MODEL))
    model = AutoModel.from_pretrained(model_folder(MODEL))
    with torch.inference_mode():
        return [model(**tokenizer(text, return_tensors="pt"))[0][0].numpy() for text in TEXTS]


def cosine(one, other):
    return np.dot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


def test_concurrent_calls_get_the_mean_of_their_own_tokens(engine, states):
    async def main():
        return await asyncio.gather(*map(engine.embed, [TEXTS[:1], [], TEXTS[1:]]))

    first, none, rest = asyncio.run(main())
    assert none == []
    np.testing.assert_allclose(first + rest, [each.mean(0) for each in states], atol=1e-4)
    assert cosine(first[0], rest[0]) > 0.8 > 0.3 > cosine(first[0], rest[1])


def test_text_beyond_the_window_counts(engine):
    cats = TEXTS[1] * 20
    cat, market, both = asyncio.run(engine.embed([cats, TEXTS[2], cats + TEXTS[2] * 20]))
    assert cosine(both, market) > cosine(cat, market) + 0.2
    assert cosine(both, cat) > 0.4


def test_the_models_own_modules_apply(tmp_path, states):
    linked_copy(model_folder(MODEL), tmp_path, without=["modules.json"])
    configs = {
        "Pooling": {"word_embedding_dimension": 384, "pooling_mode_cls_token": True},
        "Dense": {
            "in_features": 384,
            "out_features": 8,
            "bias": False,
            "activation_function": "torch.nn.modules.activation.Tanh",
        },
        "Normalize": {},
    }
    paths = {"Transformer": ""} | {kind: kind for kind in configs}
    modules = [
        {"name": kind, "type": f"sentence_transformers.models.{kind}", "path": path}
        for kind, path in paths.items()
    ]
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    for kind, config in configs.items():
        (tmp_path / kind).mkdir()
        (tmp_path / kind / "config.json").write_text(json.dumps(config))
    save_file({"linear.weight": torch.eye(8, 384)}, tmp_path / "Dense/model.safetensors")

    engine = load(tmp_path, SETTINGS)
    [vector] = asyncio.run(engine.embed(TEXTS[:1]))
    asyncio.run(engine.close())
    expected = np.tanh(states[0][0, :8])
    np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-4)


def test_an_activation_that_the_library_would_replace_is_refused(tmp_path):
    linked_copy(model_folder(MODEL), tmp_path)
    (tmp_path / "2_Dense").mkdir()
    (tmp_path / "2_Dense/config.json").write_text('{"activation_function": "own.Swish"}')
    with pytest.raises(InputError, match="2_Dense has an activation of its own"):
        load(tmp_path, SETTINGS)


def test_a_text_model_is_refused():
    with pytest.raises(InputError, match="sentence-transformers"):
        load(model_folder(SMALL_MODEL), SETTINGS)


def test_a_text_that_is_not_unicode_fails_alone(engine):
    with pytest.raises(ItemError, match="not valid Unicode"):
        asyncio.run(engine.embed(["\ud800"]))
    assert len(asyncio.run(engine.embed(["fine"]))[0]) == 384


def test_a_local_folder_loads_with_no_network_and_its_window_stays_within_the_model(monkeypatch):
    folder, reached = model_folder(MODEL), []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: reached.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: reached.append(address))
    engine = load(folder, LoadOptions(dtype="bfloat16", max_model_len=4096, threads=1))
    [vector] = asyncio.run(engine.embed(["cat " * 600]))
    asyncio.run(engine.close())
    assert reached == [] and np.isfinite(vector).all()


def test_missing_weights_are_refused(tmp_path):
    linked_copy(model_folder(MODEL), tmp_path, without=["model.safetensors"])
    saved = load_file(model_folder(MODEL) / "model.safetensors")
    kept = {name: each for name, each in saved.items() if "word_embeddings" not in name}
    save_file(kept, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="1 weights of BertModel are missing"):
        load(tmp_path, SETTINGS)


def test_a_module_of_the_models_own_does_not_run_untrusted(tmp_path):
    linked_copy(model_folder(MODEL), tmp_path, without=["modules.json"])
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "modules.json").write_text('[{"name": "0", "type": "own.Module", "path": ""}]')
    with pytest.raises(InputError, match="trust_remote_code: true"):
        load(tmp_path, SETTINGS)
    assert not (tmp_path / "ran").exists()


def test_a_reranker_is_refused(tmp_path):
    linked_copy(model_folder(MODEL), tmp_path, without=["config_sentence_transformers.json"])
    (tmp_path / "config_sentence_transformers.json").write_text('{"model_type": "CrossEncoder"}')
    with pytest.raises(InputError, match="CrossEncoder"):
        load(tmp_path, SETTINGS)


def test_the_extra_is_named_if_the_library_is_absent(monkeypatch):
    absent = "sentence_transformers"
    monkeypatch.setattr("scoreyard.models.engines.config.find_spec", lambda name: name != absent)
    with pytest.raises(InputError, match="`local` extra"):
        EngineConfig(MODEL, "main", "embedding", SETTINGS).start()
