"""What both text engines promise, on a real model."""

import asyncio
import json
from importlib import import_module

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from scoreyard.core.errors import InputError, ItemError
from scoreyard.models.engines import transformers, vllm
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.config import EngineConfig
from scoreyard.models.engines.pretrained import explain
from scoreyard.models.errors import TransientError
from tests.models.engine_support import ask, linked_copy, model_folder, together
from tests.support import SMALL_MODEL, turns_of
from tests.vllm.support import ENGINE_ARGS, GPUS

pytestmark = pytest.mark.xdist_group("engines")

FRANCE = "What is the capital of France?"
LOADS = {
    "transformers": LoadOptions(max_model_len=256, dtype="float32", gpus=GPUS, threads=1),
    "vllm": LoadOptions(max_model_len=256, dtype="float32", gpus=GPUS, engine_args=ENGINE_ARGS),
}


@pytest.fixture(scope="module")
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(
    scope="module", params=["transformers", pytest.param("vllm", marks=pytest.mark.vllm)]
)
def engine(request, run, tmp_path_factory):
    # The model comes with wild sampling defaults, which no test may notice.
    folder = tmp_path_factory.mktemp("model")
    linked_copy(model_folder(SMALL_MODEL), folder, without=["generation_config.json"])
    wild = {"do_sample": True, "temperature": 2.0, "top_k": 1, "repetition_penalty": 5.0}
    (folder / "generation_config.json").write_text(json.dumps(wild | {"eos_token_id": 2}))
    module = import_module(f"scoreyard.models.engines.{request.param}")
    engine = module.load(folder, LOADS[request.param])
    yield engine
    run(engine.close())
    with pytest.raises(TransientError, match="closed"):
        run(engine.generate(ask(FRANCE)))


@pytest.fixture
def answers(engine, run):
    return lambda *requests: run(together(engine, requests))


def test_a_reply_ends_at_its_end_token_its_limit_or_a_stop(answers):
    whole, cut, stopped = answers(
        ask(FRANCE), ask(FRANCE, max_tokens=3), ask(FRANCE, stop=("never", "ce is P"))
    )
    assert (whole.output, whole.cut_off) == ("The capital of France is Paris.", False)
    assert (whole.input_tokens, whole.output_tokens) == (37, 8)
    assert (cut.output, cut.cut_off, cut.output_tokens) == ("The capital of", True, 3)
    assert (stopped.output, stopped.cut_off) == ("The capital of Fran", False)


def test_a_long_prompt_gets_the_room_left_or_fails_alone(answers):
    tight, over, fine = answers(
        ask("Tell a long story.", system="Be kind. " * 77, max_tokens=9999),
        ask("Repeat:" + " word" * 300),
        ask(FRANCE, max_tokens=1),
    )
    assert tight.cut_off
    assert tight.input_tokens + tight.output_tokens == 256
    assert isinstance(over, ItemError)
    assert "332 tokens" in str(over)
    assert "`max_model_len` is 256" in str(over)
    assert fine.output == "The"


def test_samples_follow_the_seed_whatever_the_batch(answers):
    def story(seed):
        return ask("Tell a story.", max_tokens=8, temperature=1.5, top_p=0.95, seed=seed)

    [alone] = answers(story(0))
    _, second, third, unseeded = answers(ask(FRANCE), story(1), story(2), story(None))
    assert unseeded == alone
    assert len({alone.output, second.output, third.output}) == 3


def test_the_narrowest_sampling_is_greedy(answers):
    settings = [{}, {"temperature": 2, "top_k": 1}, {"temperature": 2, "top_p": 1e-6}]
    replies = answers(*(ask("Tell a story.", max_tokens=6, **each) for each in settings))
    assert len({reply.output for reply in replies}) == 1


def test_a_reply_is_exactly_one_choice(answers):
    lists = [["正确", "错误", "部分正确"], ["1", "10"], ["Not at all", "Not quite", 'Say "no"']]
    requests = [
        ask("Rate it.", choices=choices, max_tokens=1, temperature=2, seed=seed, stop=("o",))
        for choices in lists
        for seed in range(3)
    ]
    for request, reply in zip(requests, answers(*requests), strict=True):
        assert reply.output in request.choices
        assert not reply.cut_off


def test_a_choice_may_start_another(answers):
    replies = answers(*(ask(f"Repeat this number: {n}", choices=["1", "10"]) for n in (1, 10)))
    assert [reply.output for reply in replies] == ["1", "10"]


def test_weighing_gives_the_models_own_probabilities(answers):
    request = ask("Is the sky blue? Say Yes or No.", choices=["No", "Yes"], weigh=True)
    reply, clash = answers(request, ask("Rate it.", choices=["1", "10"], weigh=True))

    folder = model_folder(SMALL_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer.apply_chat_template(
        turns_of(request), add_generation_prompt=True, return_tensors="pt"
    )
    with torch.inference_mode():
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        shares = model(**inputs).logits[0, -1].softmax(0)
    no, yes = (
        shares[tokenizer.encode(word) + tokenizer.encode(f" {word}")].sum().item()
        for word in request.choices
    )
    expected = {"No": no / (no + yes), "Yes": yes / (no + yes)}
    assert reply.probabilities == pytest.approx(expected, abs=2e-3)
    assert (reply.output, reply.output_tokens) == ("Yes", 1)
    assert isinstance(clash, ItemError)
    assert "same token" in str(clash)


def test_cancelling_one_call_spares_the_others(engine, run):
    async def main():
        doomed = asyncio.create_task(engine.generate(ask("Tell a long story.")))
        kept = asyncio.create_task(engine.generate(ask(FRANCE)))
        await engine.generate(ask(FRANCE, max_tokens=1))
        doomed.cancel()
        return await kept

    assert "Paris" in run(main()).output
    engine.check_health()


@pytest.mark.parametrize(
    ("load", "message"),
    [
        (LoadOptions(dtype="int3"), "`dtype`"),
        (LoadOptions(quantization="awq"), "`quantization` needs"),
        (LoadOptions(gpus=2), "`gpus`"),
        (LoadOptions(max_model_len=10**6), "at most 8192 tokens"),
        (LoadOptions(engine_args={"max_num_seqs": 0}), "max_num_seqs"),
        (LoadOptions(engine_args={"no_such_thing": 1}), "no_such_thing"),
    ],
)
def test_a_bad_setting_is_named(load, message):
    with pytest.raises(InputError, match=message):
        transformers.load(model_folder(SMALL_MODEL), load)


@pytest.mark.parametrize("name", ["transformers", "embedding", "vllm"])
def test_a_model_that_was_given_a_gpu_never_runs_on_the_cpu(name, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("scoreyard.models.engines.config.find_spec", lambda package: True)
    with pytest.raises(InputError, match=r"given 0\.5 GPU, but torch finds none"):
        EngineConfig(SMALL_MODEL, "main", name, LoadOptions(gpus=0.5)).start()


def test_a_broken_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no config\.json"):
        transformers.load(tmp_path, LoadOptions())
    linked_copy(model_folder(SMALL_MODEL), tmp_path, without=["model.safetensors"])
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(InputError, match="Can't load the model"):
        transformers.load(tmp_path, LoadOptions())


def test_out_of_memory_says_what_to_change():
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**60, dtype=torch.uint8)
    assert "lower `max_model_len`" in explain(caught.value)


def test_vllm_gets_its_share_of_the_cards(tmp_path):
    def arguments(**settings):
        return vllm.engine_arguments(tmp_path, LoadOptions(**settings), 512)

    assert arguments(gpus=0.5)["gpu_memory_utilization"] == 0.45
    assert arguments(gpus=4.0)["tensor_parallel_size"] == 4
    own = {"gpu_memory_utilization": 0.3}
    assert arguments(gpus=0.5, engine_args=own)["gpu_memory_utilization"] == 0.3
    with pytest.raises(InputError, match="whole number"):
        arguments(gpus=1.5)
