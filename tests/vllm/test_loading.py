"""What one vLLM engine loads, and what it refuses to."""

import asyncio

import pytest

from scoreyard.core.errors import InputError
from scoreyard.models.engines import vllm
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.config import EngineConfig
from scoreyard.models.engines.manager import EngineManager
from tests.models.engine_support import ask, linked_copy
from tests.models.hosted_support import planned
from tests.support import turns_of
from tests.vllm.support import ENGINE_ARGS, GPUS, on_vllm

pytestmark = [pytest.mark.vllm, pytest.mark.timeout(600), pytest.mark.xdist_group("engines")]

# Longer than a block of the prefix cache, which on the CPU is 128 tokens.
REQUEST = ask("What is the capital of France?", system="Be brief. " * 45, max_tokens=8)


def test_each_adapter_and_checkpoint_answers_for_itself(
    tmp_path, base, train_adapter, save_confused
):
    capitals = {
        train_adapter(tmp_path / city, turns_of(REQUEST), f"It is {city}.", rank): city
        for city, rank in [("Lyon", 4), ("Nice", 8)]
    }
    lyon, nice = capitals
    spain = save_confused(tmp_path / "spain", "Spain")
    capitals |= {base: "Paris", spain: "Madrid"}

    async def main():
        manager, engines = EngineManager(), set()
        try:
            for folder in (lyon, nice, base, spain, lyon):
                [model] = planned(model=on_vllm(folder))
                async with manager.using(EngineConfig.of(model, GPUS)) as engine:
                    assert engine, manager.fault
                    engines.add(engine)
                    assert capitals[folder] in (await engine.generate(REQUEST)).output
                    assert len(engines) == 1, f"{folder} needed a new engine"
        finally:
            await manager.close()

    asyncio.run(main())


def test_it_never_runs_on_another_device_than_it_was_given(base):
    with pytest.raises(InputError, match="needs a GPU" if GPUS else "runs only on the CPU"):
        vllm.load(base, LoadOptions(gpus=0 if GPUS else 1))


def test_a_failed_start_names_the_cause_from_the_workers_log(tmp_path, base):
    linked_copy(base, tmp_path, without=["model.safetensors"])
    (tmp_path / "model.safetensors").write_bytes((base / "model.safetensors").read_bytes()[: 2**20])
    with pytest.raises(InputError, match="deserializing header"):
        vllm.load(tmp_path, LoadOptions(gpus=GPUS, engine_args=ENGINE_ARGS))
