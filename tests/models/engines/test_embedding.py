import asyncio
import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

from scoreyard.core.errors import InputError
from scoreyard.models.engines.base import LoadOptions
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
        "Pooling": {"pooling_mode_cls_token": True},
        "Dense": {"activation_function": "torch.nn.modules.activation.Tanh"},
        "Normalize": {},
    }
    modules = [{"type": f"models.{kind}", "path": kind} for kind in ["Transformer", *configs]]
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


def test_a_text_model_is_refused():
    with pytest.raises(InputError, match="sentence-transformers"):
        load(model_folder(SMALL_MODEL), SETTINGS)
