"""Globs, adapters, swaps and `scoreyard watch`, with no Ray."""

import asyncio
import json
import os
import shutil
import threading
import time

import pytest

import scoreyard
from scoreyard.core.errors import InputError
from scoreyard.models.engines import node_sharing
from scoreyard.models.engines.config import EngineConfig
from scoreyard.models.engines.manager import EngineManager
from scoreyard.models.weights.checkpoints import find_checkpoints
from scoreyard.models.weights.inspection import architecture, require_complete
from scoreyard.runs.control import RunObserver
from scoreyard.runs.watch import Watcher
from scoreyard.spec.run import load_spec
from tests.models.engine_support import ask
from tests.models.hosted_support import TOKENS, expected, hosted, planned

# Long enough for the prefix cache to keep.
PROMPT = "Count from one to twenty, slowly and with care, and then say what the sum of them all is."


def engine_config(folder, **options):
    return EngineConfig.of(planned(model=hosted(folder, **options))[0], gpus=0, threads=1)


def answer_in_turn(recipes):
    """Return each one's output or fault, with the engine and the weights that gave it."""

    async def main():
        manager, found = EngineManager(), []
        for each in recipes:
            async with manager.using(each) as engine:
                response = engine and await engine.generate(ask(PROMPT, max_tokens=TOKENS))
                model = engine.runner.model if hasattr(engine, "runner") else None
                found.append((manager.fault or response.output, engine, model))
        await manager.close()
        return zip(*found, strict=True)

    return asyncio.run(main())


def test_a_glob_is_a_list_of_models_in_step_order(tmp_path, save_checkpoint):
    for seed, name in enumerate(["checkpoint-1000", "checkpoint-200", "final", "tmp-checkpoint-9"]):
        save_checkpoint(tmp_path / "run[1]" / name, seed)
    (tmp_path / "run[1]" / "logs").mkdir()
    (tmp_path / "run[1]" / "final" / "trainer_state.json").write_text('{"global_step": 1100}')
    models = planned(tuned=hosted(tmp_path / "run[1]" / "*"))
    assert [(m.name, m.options["step"], m.options["series"]) for m in models] == [
        ("tuned-checkpoint-200", 200, "tuned"),
        ("tuned-checkpoint-1000", 1000, "tuned"),
        ("tuned-final", 1100, "tuned"),
    ]
    assert len({model.identity for model in models}) == 3
    with pytest.raises(InputError, match="no model's folder matches"):
        planned(tuned=hosted(tmp_path / "other-*"))
    os.truncate(tmp_path / "run[1]" / "final" / "model.safetensors", 9999)
    with pytest.raises(InputError, match="final is not complete"):
        planned(tuned=hosted(tmp_path / "run[1]" / "*"))


def test_only_a_number_that_is_called_a_step_is_one(tmp_path):
    for name in ("llama-3-8b", "global_step_30", "7"):
        (tmp_path / name / "hf").mkdir(parents=True)
        (tmp_path / name / "hf" / "config.json").write_text("{}")
    assert [each.step for each in find_checkpoints(tmp_path / "*" / "hf")] == [7, 30, None]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.json").write_text('{"hidden'), "Cannot read"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no weights"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer"),
        (lambda f: (f / "model.safetensors").rename(f / "model-1-of-2.safetensors"), "index"),
        (
            lambda f: (f / "model.safetensors.index.json").write_text('{"weight_map": {"a": "b"}}'),
            "b is missing",
        ),
    ],
)
def test_a_half_written_checkpoint_is_told_from_a_whole_one(
    tmp_path, save_checkpoint, damage, message
):
    require_complete(folder := save_checkpoint(tmp_path / "step-1", 1))
    damage(folder)
    with pytest.raises(InputError, match=message):
        require_complete(folder)


def test_a_swap_keeps_the_engine_and_leaves_nothing_of_the_old_weights(tmp_path, save_checkpoint):
    first, second, other, gone = (save_checkpoint(tmp_path / str(n), n) for n in range(4))
    config = json.loads((other / "config.json").read_text()) | {"rms_norm_eps": 0.5}
    (other / "config.json").write_text(json.dumps(config))
    assert architecture(first) == architecture(second) != architecture(other)
    folders = first, second, first, other, gone, second
    recipes = list(map(engine_config, folders))
    shutil.rmtree(gone)
    outputs, engines, _ = answer_in_turn(recipes)
    assert "is not on this node" in outputs[4] and len(set(outputs)) == 4
    for folder, output in zip(folders, outputs, strict=True):
        assert folder == gone or output == expected(folder, PROMPT)
    assert engines[0] is engines[1] is engines[2] is not engines[3]


def test_callers_who_want_different_weights_at_once_each_get_their_own(tmp_path, save_checkpoint):
    folders = [save_checkpoint(tmp_path / str(n), n) for n in range(2)] * 2

    async def main():
        async def call(wanted):
            async with manager.using(wanted) as engine:
                return (await engine.generate(ask(PROMPT, max_tokens=TOKENS))).output

        manager = EngineManager()
        leaving = asyncio.create_task(call(engine_config(folders[1])))
        await asyncio.sleep(0.01)
        leaving.cancel()  # While its weights are loading.
        outputs = await asyncio.gather(*(call(engine_config(folder)) for folder in folders))
        await manager.close()
        return outputs

    assert asyncio.run(main()) == [expected(folder, PROMPT) for folder in folders]


def test_a_failed_load_is_tried_again_after_a_pause(tmp_path, save_checkpoint, monkeypatch):
    wanted, start, failures = (
        engine_config(save_checkpoint(tmp_path / "a", 1)),
        EngineConfig.start,
        [],
    )

    def start_or_fail(self):
        if failures:
            raise MemoryError(failures.pop())
        return start(self)

    monkeypatch.setattr(EngineConfig, "start", start_or_fail)
    for pause, later in [(600, "MemoryError: once"), (0, expected(tmp_path / "a", PROMPT))]:
        monkeypatch.setattr("scoreyard.models.engines.manager._RETRY_SECONDS", pause)
        failures.append("once")
        outputs, _, _ = answer_in_turn([wanted, wanted])
        assert outputs == ("MemoryError: once", later)


def test_adapters_of_one_base_share_its_weights(tmp_path, tiny_model, save_adapter):
    first, second = save_adapter(tmp_path / "a", 1), save_adapter(tmp_path / "b", 2)
    with_head = save_adapter(tmp_path / "c", 3, modules_to_save=["lm_head"])
    folders = first, second, tiny_model, with_head, first
    outputs, engines, models = answer_in_turn(map(engine_config, folders))
    bases = [None if folder == tiny_model else tiny_model for folder in folders]
    assert list(outputs) == [expected(f, PROMPT, b) for f, b in zip(folders, bases, strict=True)]
    assert len(set(outputs)) == 4 and len(set(engines)) == 1
    assert models[0] is models[1] is models[2] is models[3] is not models[4]


def test_an_adapter_is_another_model_on_another_base(tmp_path, save_adapter, save_checkpoint):
    adapter, base = save_adapter(tmp_path / "a", 1), save_checkpoint(tmp_path / "base", 1)
    usual, moved = planned(usual=hosted(adapter), moved=hosted(adapter, base=str(base)))
    assert usual.identity != moved.identity
    with pytest.raises(InputError, match="`base` is for adapters"):
        planned(whole=hosted(base, base=str(base)))
    settings = json.loads((adapter / "adapter_config.json").read_text())
    (adapter / "adapter_config.json").write_text(
        json.dumps(settings | {"target_modules": ["k_proj"]})
    )
    assert "was made for another model" in next(answer_in_turn([engine_config(adapter)]))[0]


def test_watch_evaluates_each_whole_checkpoint_once_across_restarts(
    cli, make_spec, tmp_path, save_checkpoint
):
    spec = make_spec(3, models={"tuned": hosted("*")}, generation={"max_tokens": TOKENS})
    folder = tmp_path / "training"
    options = "--board", "training", "--settle", 0, "--once", "--executor", "local"
    save_checkpoint(folder / "checkpoint-10", 1)
    os.truncate(save_checkpoint(folder / "checkpoint-20", 2) / "model.safetensors", 9999)
    first = cli("watch", folder, spec, *options)
    assert first.code == 0 and "checkpoint-20 is not complete yet" in first.err
    assert len(cli("runs", "--json").json) == 1

    shutil.rmtree(folder / "checkpoint-20")
    save_checkpoint(folder / "checkpoint-20", 2)
    (save_checkpoint(folder / "checkpoint-15", 3) / "config.json").write_text("{}")
    second = cli("watch", folder, spec, *options)
    assert second.code == 1 and "checkpoint-15 was not evaluated" in second.err
    assert second.out.startswith("tuned-checkpoint-20: ") and len(cli("runs", "--json").json) == 2
    entries = scoreyard.leaderboard("training")["entries"]
    assert sorted(e["model"] for e in entries) == ["tuned-checkpoint-10", "tuned-checkpoint-20"]
    assert [p["step"] for p in scoreyard.history("tuned")["lines"][0]["points"]] == [10, 20]

    other_data = cli("watch", tmp_path / "empty", make_spec(4, models={}), *options)
    assert other_data.code == 2 and "does not fit the leaderboard" in other_data.err


def test_watch_waits_until_a_checkpoint_has_stopped_changing(make_spec, tmp_path, save_checkpoint):
    folder = save_checkpoint(tmp_path / "training" / "step-1", 1)
    watcher = Watcher(folder.parent, load_spec(make_spec()), 0.2, RunObserver())
    assert not list(watcher.ready())
    time.sleep(0.25)
    (folder / "chat_template.jinja").write_text("written last")
    assert not list(watcher.ready()) and watcher.settling
    time.sleep(0.25)
    assert [each.step for each in watcher.ready()] == [1] and not list(watcher.ready())


@pytest.fixture
def alone(tmp_path, monkeypatch):
    """Keep this machine's other engines out of the count."""
    monkeypatch.setattr(node_sharing, "_shared_folder", lambda: tmp_path)


def test_busy_engines_divide_the_cores_and_one_left_alone_gets_all(alone):
    first, second = node_sharing.CoreShare(8), node_sharing.CoreShare(8)
    assert (first.claim(), second.claim()) == (8, 4)
    first.release()
    time.sleep(0.3)
    assert second.claim() == 8


def test_engines_that_share_a_card_start_one_after_the_other(alone):
    events = []

    def start():
        with node_sharing.gpu_load_lock(0.5):
            events.append("begins")
            time.sleep(0.05)
            events.append("ends")

    threads = [threading.Thread(target=start) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert events == ["begins", "ends"] * 3
