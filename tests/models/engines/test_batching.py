"""Batching never changes an answer: tiny random models, against `model.generate` alone."""

import asyncio
import random

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from scoreyard.core.errors import InputError, ItemError
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.batching import attention
from scoreyard.models.engines.batching.packed import PackedRunner
from scoreyard.models.engines.transformers import load
from scoreyard.models.errors import TransientError
from tests.models.engine_support import ask, together

WORDS = [f"w{number}" for number in range(96)]
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
GROUPED = SMALL | {"num_key_value_heads": 2, "head_dim": 8, "intermediate_size": 48}
MIXED = {"sliding_window": 20, "layer_types": ["sliding_attention", "full_attention"]}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
PACKED = {
    "llama": GROUPED,
    "qwen3": GROUPED,
    "gpt2": SMALL,
    "gpt_neox": SMALL | {"intermediate_size": 48},
    "mixtral": GROUPED | {"num_local_experts": 4},
    "mistral": GROUPED | {"sliding_window": 20},
    "gemma3_text": GROUPED | MIXED,
}
PADDED = {
    "gemma2": GROUPED | MIXED | {"attn_implementation": "eager"},
    "bloom": SMALL,
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "lfm2": GROUPED | {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": GROUPED
    | {"layer_types": ["linear_attention", "full_attention"]}
    | {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
    | {"linear_num_key_heads": 2, "linear_num_value_heads": 2},
    "phi3": GROUPED
    | {"rope_parameters": LONGROPE | {"rope_theta": 1e4}}
    | {"original_max_position_embeddings": 60, "max_position_embeddings": 240},
}


def save_tiny(kind, folder):
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(WORDS),
        initializer_range=0.3,
        tie_word_embeddings=False,
        **dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], 0),
        **(PACKED | PADDED)[kind],
    )
    model = AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(folder)
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    return model


@pytest.fixture
def tiny(tmp_path):
    """Return a function from an architecture to its engine and a plain copy of its model."""
    engines = []

    def build(kind="llama", **engine_args):
        model = save_tiny(kind, tmp_path)
        settings = LoadOptions(dtype="float32", threads=1, engine_args=engine_args)
        engines.append(load(tmp_path, settings))
        return engines[-1], model

    yield build
    for engine in engines:
        asyncio.run(engine.close())


def words(tokens):
    return " ".join(WORDS[token] for token in tokens)


def branching_prompts():
    """Prompts that share all, much, little or nothing with each other."""
    draw = random.Random(0)

    def some(count):
        return draw.choices(range(1, len(WORDS) - 1), k=count)

    trunk, branch = some(30), some(20)
    long = trunk + branch + some(18)
    forks = [trunk + branch + some(3), trunk + some(4), trunk[:19] + some(9), trunk[:5] + some(2)]
    return [long, *forks, long, trunk, some(1)]


def assert_as_generate(engine, model, prompts, limit=12, **sampling):
    limits = [limit - number % 3 * 4 for number in range(len(prompts))]
    pairs = list(zip(prompts, limits, strict=True))
    requests = [ask(words(prompt), max_tokens=most, **sampling) for prompt, most in pairs]
    replies = asyncio.run(together(engine, requests))
    for (prompt, most), reply in zip(pairs, replies, strict=True):
        alone = model.generate(torch.tensor([prompt]), max_new_tokens=most, **sampling)
        written = alone[0, len(prompt) :].tolist()
        assert reply.output.strip() == words(token for token in written if token)
        assert reply.output_tokens == len(written)


@pytest.mark.parametrize("kind", PACKED | PADDED)
def test_greedy_output_equals_generate(tiny, kind):
    engine, model = tiny(kind, max_num_seqs=5, max_num_batched_tokens=48)
    assert isinstance(engine.runner, PackedRunner) == (kind in PACKED)
    assert_as_generate(engine, model, branching_prompts())


def test_the_repetition_penalty_equals_generates(tiny):
    assert_as_generate(*tiny(), branching_prompts(), repetition_penalty=1.5)


def test_the_gpu_kernel_gives_the_same(tiny, monkeypatch):
    monkeypatch.setattr(attention, "_fused", attention._unfused)
    engine, model = tiny("gemma3_text")
    assert isinstance(engine.runner, PackedRunner)
    assert_as_generate(engine, model, branching_prompts())


def watch(engine, hook):
    """Call `hook` with the tokens of each forward pass."""
    engine.runner.model.get_input_embeddings().register_forward_pre_hook(
        lambda _, inputs: hook(inputs[0].flatten().tolist())
    )


def test_a_shared_prefix_is_computed_once(tiny):
    engine, _ = tiny()
    seen = []
    watch(engine, seen.extend)
    requests = [ask(words([7] * 100 + [last] * 2), max_tokens=1) for last in range(10, 20)]
    asyncio.run(together(engine, requests[:5]))
    asyncio.run(together(engine, requests[5:]))
    assert len(seen) == 100 + 2 * 10


def test_sequences_that_outgrow_the_cache_take_turns(tiny):
    engine, model = tiny(kv_cache_memory_bytes=256 * 450)  # Room for three to start.
    model.generation_config.eos_token_id = None
    engine.chat.end_tokens = frozenset()
    seen = []
    watch(engine, seen.extend)
    prompts = [[5], [6], [7]]
    replies = asyncio.run(together(engine, [ask(words(p), max_tokens=140) for p in prompts]))
    for prompt, reply in zip(prompts, replies, strict=True):
        alone = model.generate(torch.tensor([prompt]), max_new_tokens=140)
        assert reply.output.strip() == words(alone[0, 1:])
    assert 3 * 140 < len(seen) < 6 * 140, "some are recomputed, but not over and over"


@pytest.mark.parametrize("kind", ["llama", "bloom"])
def test_a_request_that_breaks_the_model_fails_alone(tiny, kind):
    engine, _ = tiny(kind)
    requests = [ask(words(prompt), max_tokens=4) for prompt in branching_prompts()]
    expected = asyncio.run(together(engine, requests))

    def trip(tokens):
        if tokens.count(95) > 9:
            raise MemoryError

    watch(engine, trip)
    replies = asyncio.run(together(engine, [*requests[:3], ask(words([95] * 200)), *requests[3:]]))
    failure = replies.pop(3)
    assert type(failure) is ItemError
    assert "Out of memory" in str(failure)
    assert replies == expected


def test_a_dead_engine_says_so(tiny):
    engine, _ = tiny()

    def crash(_):
        raise RuntimeError("device-side assert")

    watch(engine, crash)
    replies = asyncio.run(together(engine, [ask("w1"), ask("w2")]))
    assert [type(reply) for reply in replies] == [TransientError, TransientError]
    with pytest.raises(TransientError, match="device-side assert"):
        engine.check_health()


def test_a_cancelled_call_leaves_the_batch(tiny):
    engine, _ = tiny()
    engine.chat.end_tokens = frozenset()
    sizes = []
    watch(engine, lambda tokens: sizes.append(len(tokens)))

    async def main():
        doomed = asyncio.create_task(engine.generate(ask("w1")))
        await asyncio.sleep(0)
        await engine.generate(ask("w2", max_tokens=3))
        doomed.cancel()
        await engine.generate(ask("w2", max_tokens=30))

    asyncio.run(main())
    assert 2 in sizes
    assert sizes[-1] == 1


def test_logits_that_are_not_numbers_are_no_answer(tiny):
    engine, _ = tiny()
    engine.runner.model.lm_head.register_forward_hook(lambda *call: call[-1] * torch.nan)
    requests = [ask("w1", choices=["w2", "w3"], weigh=weigh) for weigh in (True, False)]
    for reply in asyncio.run(together(engine, [ask("w1"), *requests])):
        assert "not a number" in str(reply)


def test_samples_follow_the_nucleus(tiny):
    engine, model = tiny()
    settings = {"max_tokens": 1, "temperature": 0.7, "top_p": 0.6}
    engine.chat.end_tokens = frozenset()
    requests = [ask("w1", seed=seed, **settings) for seed in range(1000)]
    outputs = [reply.output.strip() for reply in asyncio.run(together(engine, requests))]
    shares, tokens = (
        (model(torch.tensor([[1]])).logits[0, 0] / 0.7).softmax(0).sort(descending=True)
    )
    size = int((shares.cumsum(0) < 0.6).sum()) + 1
    expected = {WORDS[tokens[n]]: (shares[n] / shares[:size].sum()).item() for n in range(size)}
    assert size > 1
    assert {w: outputs.count(w) / 1000 for w in set(outputs)} == pytest.approx(expected, abs=0.05)


def test_missing_weights_are_refused(tmp_path):
    model = save_tiny("llama", tmp_path)
    model.config.num_hidden_layers += 1
    model.config.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="are missing"):
        load(tmp_path, LoadOptions())
