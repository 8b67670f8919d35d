"""What the tests of sweeps share."""

from functools import cache

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from scoreyard.runs.plan.resolver import ModelResolver
from scoreyard.spec.run import load_spec

TOKENS = 6


def planned(**models):
    return ModelResolver(load_spec({"models": models, "datasets": {"none": {}}})).plan_candidates()


def hosted(folder, **options):
    return {"hosted": str(folder), "dtype": "float32", **options}


@cache
def _loaded(folder, base):
    model = AutoModelForCausalLM.from_pretrained(base or folder, dtype=torch.float32)
    if base:
        from peft import PeftModel

        model = PeftModel.from_pretrained(model, folder)
    return model, AutoTokenizer.from_pretrained(base or folder)


def expected(folder, prompt, base=None):
    """Return what transformers alone makes of a prompt. With a base, the folder is an adapter."""
    model, tokenizer = _loaded(folder, base)
    asked = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt"
    )
    tokens = model.generate(**asked, max_new_tokens=TOKENS, do_sample=False)[0, -TOKENS:]
    return tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
