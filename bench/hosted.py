"""Times whole runs of a hosted model beside lm-eval's `hf` backend, on the same prompts and limits.

    python bench/hosted.py DATA LM_EVAL_PYTHON [--tasks gsm8k mmlu] [--batch-sizes 1 8]

DATA holds gsm8k/test.jsonl.gz, gsm8k/train_first16.jsonl, mmlu/dev/ and mmlu/test/. LM_EVAL_PYTHON
has `lm-eval[hf]`. It is given the very text that Scoreyard's built-in benchmark makes.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from transformers import AutoTokenizer

import scoreyard
from scoreyard.core.records import encode
from scoreyard.runs.plan.planner import prepare
from scoreyard.runs.preview import sent_messages
from scoreyard.spec.run import load_spec

LM_EVAL = """
import json, sys
from lm_eval import simple_evaluate
from lm_eval.tasks import TaskManager
task, model, dtype, size, out = json.loads(sys.argv[1]), *sys.argv[2:]
results = simple_evaluate(
    "hf", {"pretrained": model, "dtype": dtype}, [task], batch_size=int(size), device="cpu",
    task_manager=TaskManager(include_defaults=False), bootstrap_iters=0,
)
samples = sorted(results["samples"]["bench"], key=lambda sample: sample["doc_id"])
json.dump([sample["filtered_resps"] for sample in samples], open(out, "w"))
"""


def gsm8k(options, folder):
    files = folder / "grade_school_math/data"
    files.mkdir(parents=True)
    test = gzip.decompress((options.data / "gsm8k/test.jsonl.gz").read_bytes())
    (files / "test.jsonl").write_bytes(test)
    (files / "train.jsonl").symlink_to(options.data / "gsm8k/train_first16.jsonl")
    limits = {"until": ["<|im_end|>"], "max_gen_toks": options.max_tokens, "do_sample": False}
    ours = {"limit": options.gsm8k_items, "generation": {"max_tokens": options.max_tokens}}
    theirs = {"output_type": "generate_until", "generation_kwargs": limits}
    return ours, theirs, lambda answers: answers[0]


def mmlu(options, folder):
    (folder / "data").symlink_to(options.data / "mmlu")
    subjects = sorted(path.stem.removesuffix("_test") for path in folder.glob("data/test/*.csv"))
    ours = {"limit": options.mmlu_items, "generation": {"likelihood": True}}
    theirs = {"output_type": "multiple_choice", "doc_to_choice": [*"ABCD"], "target_delimiter": ""}
    ours["subsets"] = subjects[: options.subjects]
    return ours, theirs, lambda answers: max(zip(answers, "ABCD", strict=True))[1]


def timed(*command):
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def write_prompts(spec, model, path):
    prepared, tokenizer = prepare(load_spec(spec)), AutoTokenizer.from_pretrained(model)
    [dataset] = prepared.plan.datasets
    with path.open("w") as lines:
        for item in prepared.items(dataset):
            messages = sent_messages(prepared.plan, 0, 0, encode(item))
            text = tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True
            )
            print(json.dumps({"text": text, "answer": item.completion}), file=lines)


def compete(name, options, folder):
    ours, theirs, read = {"gsm8k": gsm8k, "mmlu": mmlu}[name](options, folder)
    spec, prompts, out = folder / "spec.json", folder / "prompts.jsonl", folder / "out.json"
    model = {"hosted": options.model, "dtype": options.dtype}
    dataset = {"builtin": name, "path": str(folder), "shots": options.shots, **ours}
    spec.write_text(json.dumps({"models": {"model": model}, "datasets": {name: dataset}}))
    write_prompts(spec, options.model, prompts)
    took = timed(sys.executable, "-m", "scoreyard", "run", spec, "--fresh")
    outputs = [record["output"] for record in scoreyard.items("latest")]
    print(f"{name}, {len(outputs)} items: Scoreyard {took:.1f} s", flush=True)
    task = {
        "task": "bench",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(prompts)}},
        "test_split": "test",
        "doc_to_text": "text",
        "doc_to_target": "answer",
        **theirs,
    }
    for size in options.batch_sizes:
        given = json.dumps(task), options.model, options.dtype, size, out
        theirs = timed(options.python, "-c", LM_EVAL, *given)
        answers = map(read, json.loads(out.read_text()))
        same = sum(
            one.strip() == other.strip() for one, other in zip(outputs, answers, strict=True)
        )
        print(f"  lm-eval, batches of {size}: {theirs:.1f} s ({theirs / took:.2f}x), {same} equal")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("python")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--tasks", nargs="+", choices=["gsm8k", "mmlu"], default=["gsm8k", "mmlu"])
    parser.add_argument("--gsm8k-items", type=int, default=48)
    parser.add_argument("--mmlu-items", type=int, default=240)
    parser.add_argument("--shots", type=int, default=5)
    parser.add_argument("--subjects", type=int, default=3)
    parser.add_argument("--max-tokens", type=int, default=256)
    parser.add_argument("--batch-sizes", nargs="*", default=["1", "8", "16"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"SCOREYARD_HOME": folder, "HF_DATASETS_CACHE": folder}
        for name in options.tasks:
            Path(folder, name).mkdir()
            compete(name, options, Path(folder, name))


if __name__ == "__main__":
    main()
