"""What vLLM's worker processes do for Scoreyard. vLLM mixes this class into its worker."""

from typing import Any


class Extension:
    """Methods that Scoreyard calls in vLLM's workers with `collective_rpc`."""

    def repack_head(self: Any) -> None:
        """On the CPU, a reload leaves the old packed copy of a head that shares the embeddings."""
        from vllm.model_executor.layers.vocab_parallel_embedding import ParallelLMHead

        for layer in self.get_model().modules():
            if isinstance(layer, ParallelLMHead):
                layer.quant_method.process_weights_after_loading(layer)
