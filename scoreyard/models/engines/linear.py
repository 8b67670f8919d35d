"""Faster float32 layers on AMD CPUs, where MKL, torch's default, runs at half of oneDNN's speed."""

from pathlib import Path

import torch


class OneDnnLinear(torch.nn.Linear):  # type: ignore[misc]
    """A linear layer that multiplies with oneDNN."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not input.numel():  # An expert that no token was sent to.
            return super().forward(input)
        # The call that torch.compile makes. Through `to_mkldnn`, copies eat half of the gain.
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            input, self.weight, self.bias, "none", [], ""
        )
        return output


def use_onednn(model: torch.nn.Module) -> None:
    """Switch the plain float32 layers of a model on the CPU. 16-bit ones use it already."""
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.float32:
            layer.__class__ = OneDnnLinear


def mkl_is_slow() -> bool:
    """Whether this is an AMD CPU, and torch has both MKL and oneDNN."""
    both = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    return bool(both) and "AuthenticAMD" in Path("/proc/cpuinfo").read_text()
