"""Scoreyard beside offline vLLM on one GPU, with Llama shapes of random weights.

    python bench/gpu.py throughput --shape 8b     (and again with 1b)
    python bench/gpu.py sweep --shape 1b

Every contestant is a process of its own, with an empty compile cache. `--shape tiny --items 8`
rehearses either part on vLLM's CPU build.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SHAPES = {  # Layers, width, feed-forward width, heads, key heads, vocabulary.
    "tiny": (2, 128, 256, 2, 2, 49_152),
    "1b": (16, 2048, 8192, 32, 8, 128_256),
    "8b": (32, 4096, 14_336, 32, 8, 128_256),
}
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
TARGETS = {"1b": 0.85, "8b": 0.95}
GIB_FOR_8B = 40
ON_CPU = {"enforce_eager": True, "kv_cache_memory_bytes": 2**28}
LENGTHS = 50, 150, 250, 350
CHECKPOINTS, REASONING_TOKENS, RUBRIC_WORDS, CONTEXT = 4, 150, 500, 2048
WORDS = ["time", "year", "people", "way", "day", "thing", "world", "life", "hand", "part", "child"]
# A worker with nothing to deliver still reports this often.
FIRST_REPORT_SECONDS = 0.5

Job = dict[str, Any]


def words(count: int, rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS, k=count))


def save_model(job: Job) -> Job:
    import torch
    from safetensors.torch import save_file
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    layers, width, inner, heads, key_heads, vocabulary = SHAPES[job["shape"]]
    config = LlamaConfig(
        vocab_size=vocabulary,
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=inner,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        max_position_embeddings=CONTEXT,
        eos_token_id=tokenizer.eos_token_id,
        architectures=["LlamaForCausalLM"],
        dtype="bfloat16",
    )
    for seed, folder in enumerate(job["folders"]):
        tokenizer.save_pretrained(folder)
        if job["dummy"]:  # vLLM makes the weights up, which spares writing and reading them.
            config.save_pretrained(folder)
            save_file({}, Path(folder, "model.safetensors"))
            continue
        torch.manual_seed(seed)
        with torch.device("cpu" if job["shape"] == "tiny" else "cuda"):
            AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    return {}


def offline(job: Job) -> Job:
    """A fresh engine that is given all its prompts at once."""
    from vllm import LLM, SamplingParams

    chats = [[{"role": "user", "content": prompt}] for prompt in job["prompts"]]
    llm = LLM(job["folder"], max_model_len=CONTEXT, generation_config="vllm", **job["engine_args"])
    settings = [SamplingParams(temperature=0, max_tokens=length) for length in job["lengths"]]
    started = time.perf_counter()
    replies = [each.outputs[0] for each in llm.chat(chats, settings, use_tqdm=False)]
    return {
        "seconds": time.perf_counter() - started,
        "tokens": sum(len(reply.token_ids) for reply in replies),
        "outputs": [reply.text for reply in replies],
    }


def scoreyard(job: Job) -> Job:
    """A whole run. Its `seconds` go from the first request to the last stored score."""
    from scoreyard.reports.run.report import build_report
    from scoreyard.runs import commands
    from scoreyard.runs.control import RunObserver
    from scoreyard.store.database import open_store

    class Clock(RunObserver):
        reports: list[tuple[float, int]] = []

        def note(self, text: str) -> None:
            print(text)

        def progress(self, run: Any) -> None:
            self.reports.append((time.perf_counter(), run.done))

    store, clock = open_store(), Clock()
    run = commands.start(
        store, commands.plan_run(store, job["spec"], None, None, True), "ray", clock
    )
    if run.done < run.total:
        sys.exit(f"Only {run.done} of {run.total} items were scored. {run.message}")
    usages = [model["usage"] for model in build_report(store, run)["models"].values()]
    began = clock.reports[1][0] - FIRST_REPORT_SECONDS  # The driver makes the first itself.
    return {
        "seconds": min(when for when, done in clock.reports if done == run.total) - began,
        "tokens": sum(usage["output_tokens"] for usage in usages),
    }


PARTS = {part.__name__: part for part in (save_model, offline, scoreyard)}


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, rng = options, folder, random.Random(0)
        self.prompts = [words(rng.randint(50, 250), rng) for _ in range(options.items)]
        # Sorted as Scoreyard's datasets are, since the order decides how full the batches stay.
        self.lengths = sorted(LENGTHS[n % len(LENGTHS)] for n in range(options.items))
        self.rubric = words(RUBRIC_WORDS, rng)
        self.engine_args: Job = dict(ON_CPU) if options.shape == "tiny" else {}

    def apart(self, part: str, **job: Any) -> Job:
        """Run a part in a process of its own. `wall` is from its launch to its exit."""
        own = Path(tempfile.mkdtemp(dir=self.folder))
        common = {"shape": self.options.shape, "engine_args": self.engine_args}
        (own / "job").write_text(json.dumps({**common, **job}))
        homes = {"SCOREYARD_HOME": str(own), "VLLM_CACHE_ROOT": str(own), "RAY_ADDRESS": "local"}
        environment = {
            **os.environ,
            **homes,
            "VLLM_NO_USAGE_STATS": "1",
            "VLLM_HOST_IP": "127.0.0.1",
            "VLLM_LOGGING_LEVEL": os.environ.get("VLLM_LOGGING_LEVEL", "ERROR"),
            "VLLM_USE_FLASHINFER_SAMPLER": "0",
            "SCOREYARD_DATABASE_URL": "",
        }
        started = time.perf_counter()
        command = [sys.executable, __file__, "--part", part, str(own / "job")]
        subprocess.run(command, env=environment, stdout=sys.stderr, check=True)
        return {"wall": time.perf_counter() - started, **json.loads((own / "job").read_text())}

    def models(self, *names: str, dummy: bool = False) -> list[str]:
        folders = [str(self.folder / name) for name in names]
        self.apart("save_model", folders=folders, dummy=dummy)
        return folders

    def hosted(self, folder: str) -> Job:
        return {"hosted": folder, "engine": "vllm", "engine_args": self.engine_args}

    def answer(self, folder: str) -> Job:
        return self.apart("offline", folder=folder, prompts=self.prompts, lengths=self.lengths)

    def run(self, models: str, metric: Job, **more: Any) -> Job:
        datasets = {}
        for length in LENGTHS:
            prompts = [p for p, n in zip(self.prompts, self.lengths, strict=True) if n == length]
            path = self.folder / f"{length}.jsonl"
            path.write_text(
                "".join(json.dumps({"prompt": p, "completion": "x"}) + "\n" for p in prompts)
            )
            own = {"generation": {"max_tokens": length}, "metrics": {"metric": metric}}
            datasets[str(length)] = {"path": str(path), **own}
        spec = {"models": {"model": self.hosted(models)}, "datasets": datasets, **more}
        return self.apart("scoreyard", spec=spec)

    def throughput(self) -> None:
        [folder] = self.models("model", dummy=True)
        self.engine_args["load_format"] = "dummy"
        results = {"offline": self.answer(folder), "Scoreyard": self.run(folder, {"type": "match"})}
        rates = [result["tokens"] / result["seconds"] for result in results.values()]
        print(f"Shape {self.options.shape}, {self.options.items:,} prompts")
        for (name, result), rate in zip(results.items(), rates, strict=True):
            work = "{tokens:,} tokens in {seconds:.1f} s, or {wall:.0f} s with its start"
            print(f"{name}: {rate:,.0f} tokens/s ({work.format(**result)})")
        target = TARGETS.get(self.options.shape)
        print(f"Share: {rates[1] / rates[0]:.1%}" + (f" (target {target:.0%})" if target else ""))

    def sweep(self) -> None:
        *steps, judge = self.models(*(f"step-{n}" for n in range(CHECKPOINTS)), "judge")
        prompt = self.rubric + "\n\nQuestion: ${prompt}\n\nAnswer: ${output}"
        answers = [self.answer(folder) for folder in steps]
        asked = [
            prompt.replace("${prompt}", question).replace("${output}", output)
            for each in answers
            for question, output in zip(self.prompts, each["outputs"], strict=True)
        ]
        usual, brief = (
            sum(each["wall"] for each in answers)
            + self.apart("offline", folder=judge, prompts=asked, lengths=[n] * len(asked))["wall"]
            for n in (REASONING_TOKENS, 1)
        )
        metric = {"type": "judge_score", "prompt": prompt, "mode": "expected"}
        ours = self.run(str(self.folder / "step-*"), metric, judges={"judge": self.hosted(judge)})
        tokens = sum(each["tokens"] for each in answers)
        print(f"Candidates' tokens: {tokens:,} offline, {ours['tokens']:,} with Scoreyard")
        print(f"An engine for each, then a judge that reasons: {usual:.0f} s")
        print(f"The same with a one-token judge: {brief:.0f} s, which gains {usual / brief:.2f}x")
        print(f"Scoreyard: {ours['wall']:.0f} s, so scheduling gains {brief / ours['wall']:.2f}x")
        print(f"In all: {usual / ours['wall']:.2f}x (target 2x)")


def card_gib() -> float:
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query).split()[0]) / 1024


def main() -> None:
    if sys.argv[1:2] == ["--part"]:
        path = Path(sys.argv[3])
        path.write_text(json.dumps(PARTS[sys.argv[2]](json.loads(path.read_text()))))
        return
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=["throughput", "sweep"])
    parser.add_argument("--shape", choices=SHAPES, help="default: 8b if the card has room, or 1b")
    parser.add_argument("--items", type=int, default=4000, help="prompts for each model")
    options = parser.parse_args()
    options.shape = options.shape or ("8b" if card_gib() >= GIB_FOR_8B else "1b")
    with tempfile.TemporaryDirectory(prefix="scoreyard-gpu-") as folder:
        getattr(Bench(options, Path(folder)), options.measure)()


if __name__ == "__main__":
    main()
