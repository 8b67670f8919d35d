"""Variants of a real model, each of which gives its own capital of France."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.models.engine_support import linked_copy, model_folder
from tests.support import SMALL_MODEL


@pytest.fixture(scope="session")
def base():
    return model_folder(SMALL_MODEL)


@pytest.fixture(scope="session")
def save_confused(base):
    """Write a checkpoint that takes France for another country.

    Negating every matrix leaves a Llama's answers as they were, but only if none is left out. So
    a swap that misses a layer, or keeps a cached prefix, gives nonsense.
    """

    def save(folder, country):
        weights = load_file(base / "model.safetensors")
        pair = AutoTokenizer.from_pretrained(base).encode(f" France {country}")
        embeddings = weights["model.embed_tokens.weight"]
        embeddings[pair] = embeddings[pair[::-1]]
        negated = {name: -value if value.dim() == 2 else value for name, value in weights.items()}
        folder.mkdir()
        linked_copy(base, folder, without=["model.safetensors"])
        save_file(negated, folder / "model.safetensors", metadata={"format": "pt"})
        return folder

    return save


@pytest.fixture(scope="session")
def train_adapter(base):
    """Write a LoRA adapter that has learnt one reply by heart."""
    from peft import LoraConfig, get_peft_model

    def train(folder, messages, reply, rank):
        torch.manual_seed(0)
        settings = LoraConfig(r=rank, lora_alpha=4 * rank, target_modules="all-linear")
        model = get_peft_model(
            AutoModelForCausalLM.from_pretrained(base, dtype="float32"), settings
        )
        tokenizer = AutoTokenizer.from_pretrained(base)
        asked = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        wanted = [*tokenizer.encode(reply), tokenizer.eos_token_id]
        tokens, labels = (
            torch.tensor([asked + wanted]),
            torch.tensor([[-100] * len(asked) + wanted]),
        )
        optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=1e-3)
        while (loss := model(tokens, labels=labels).loss) > 0.02:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        model.save_pretrained(folder, save_embedding_layers=False)
        return folder

    return train
