"""Fixtures that save checkpoints and adapters of the tiny model."""

import shutil

import pytest


@pytest.fixture(scope="session")
def save_checkpoint(tiny_model):
    """Write the tiny model with noise on its weights, so that each seed answers differently."""
    import torch
    from safetensors.torch import load_file, save_file

    def save(folder, seed, model=tiny_model):
        shutil.copytree(model, folder)
        path, noise = folder / "model.safetensors", torch.Generator().manual_seed(seed)
        weights = {
            name: value + torch.randn(value.shape, generator=noise).to(value.dtype) / 4
            for name, value in load_file(model / path.name).items()
        }
        save_file(weights, path, metadata={"format": "pt"})
        return folder

    return save


@pytest.fixture(scope="session")
def save_adapter(tiny_model):
    peft = pytest.importorskip("peft")
    import torch
    from transformers import AutoModelForCausalLM

    def save(folder, seed, **options):
        torch.manual_seed(seed)
        settings = peft.LoraConfig(r=4, lora_alpha=64, init_lora_weights=False, **options)
        model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(tiny_model), settings)
        for name, weight in model.named_parameters():
            if "modules_to_save" in name:
                weight.data.normal_()
        model.save_pretrained(folder, save_embedding_layers=False)
        return folder

    return save
