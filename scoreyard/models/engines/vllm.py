"""Text generation with vLLM's AsyncLLM."""

import asyncio
import os
import re
import time
import uuid
from pathlib import Path
from typing import Any

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.records import Request, Response
from scoreyard.models.engines.base import LoadOptions, ModelFiles
from scoreyard.models.engines.chat.codec import CANNOT_EMBED, ChatCodec, TokenizedPrompt
from scoreyard.models.engines.pretrained import cpu_cache_bytes, explain, loading
from scoreyard.models.engines.vllm_log import ErrorLog
from scoreyard.models.errors import EngineDiedError, TransientError
from scoreyard.models.weights.adapters import adapter_settings, changes_base

# Each engine on a shared card also needs memory that vLLM doesn't count.
_USABLE_SHARE = 0.9
# From 64, so that later adapters of other ranks fit the same engine.
_LORA_RANKS = 64, 128, 256, 320, 512
_GPU_MEMORY_BUSY = re.compile("Error in memory profiling|Free memory on device")
_GPU_RETRY_SECONDS = 10
_KILLED = "It logged no cause, as when the system kills a process for lack of memory."


class VllmEngine:
    """Generates text with vLLM, whose own processes hold the model."""

    def __init__(self, files: ModelFiles, load: LoadOptions) -> None:
        from vllm import AsyncEngineArgs

        self._load, self._closed = load, False
        self.chat = ChatCodec(files.folder, load, files.adapter)
        arguments = engine_arguments(files.folder, load, self.chat.max_model_len, files.adapter)
        self._most_rank = arguments.get("max_lora_rank", 0)
        self._llm, self._log = _start(AsyncEngineArgs(**arguments))
        self._swaps, self._salt = 0, uuid.uuid4().hex
        self._lora = self._lora_request(files.adapter)

    async def generate(self, request: Request) -> Response:
        prompt = self.chat.prepare(request)
        reply = await self._complete(prompt)
        if prompt.weighed:
            return prompt.weigh({t: reply.logprobs[0][t].logprob for t in prompt.weighed})
        if not prompt.choices:
            return self.chat.respond(prompt, list(reply.token_ids))
        if reply.text not in prompt.choices.by_text:
            raise ItemError(f"The reply {reply.text!r} is none of the choices.")
        return prompt.chosen(prompt.choices.by_text[reply.text], len(reply.token_ids))

    async def embed(self, texts: list[str]) -> list[list[float]]:
        raise ItemError(CANNOT_EMBED)

    async def swap(self, files: ModelFiles, *, same_base: bool) -> None:
        if files.adapter and _rank(files.adapter) > self._most_rank:
            raise InputError("The engine was started with no room for an adapter of this rank.")
        self.chat = await asyncio.to_thread(ChatCodec, files.folder, self._load, files.adapter)
        # The pause ends what is left of abandoned requests, and empties the prefix cache.
        await self._llm.pause_generation(mode="abort", clear_cache=True)
        if self._lora:
            await self._llm.remove_lora(self._lora.lora_int_id)
        if not same_base:
            path = {"weights_path": str(files.folder)}
            await self._llm.collective_rpc("reload_weights", kwargs=path)
            if not self._load.gpus:
                await self._llm.collective_rpc("repack_head")
        await self._llm.resume_generation()
        self._swaps, self._salt = self._swaps + 1, uuid.uuid4().hex
        self._lora = self._lora_request(files.adapter)
        await self.load_adapter()

    async def load_adapter(self) -> None:
        """Load the adapter now. vLLM would wait for a request, and die if it didn't fit."""
        if self._lora:
            await self._llm.add_lora(self._lora)

    def check_health(self) -> None:
        if self._closed:
            raise TransientError("The engine is closed.")
        if self._llm.errored:
            cause = explain(self._log.cause(self._llm.dead_error))
            raise EngineDiedError(
                f"vLLM has died. {_KILLED if 'EngineDeadError' in cause else cause}"
            )

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            await asyncio.to_thread(self._llm.shutdown)

    def _lora_request(self, adapter: Path | None) -> Any:
        from vllm.lora.request import LoRARequest

        number = self._swaps + 1
        return adapter and LoRARequest(f"adapter-{number}", number, str(adapter))

    async def _complete(self, prompt: TokenizedPrompt) -> Any:
        from vllm.inputs import tokens_input

        self.check_health()
        try:
            # With the salt, not even a cache outside this engine can hold other weights' prefixes.
            tokens = tokens_input(prompt.tokens, cache_salt=self._salt)
            # Cancelling this loop aborts the request in vLLM.
            stream = self._llm.generate(
                tokens, self._parameters(prompt), uuid.uuid4().hex, lora_request=self._lora
            )
            reply = [output async for output in stream][-1].outputs[0]
        except Exception as error:
            self.check_health()
            # Later releases give the errors that are worth a retry an HTTP status.
            kind = TransientError if getattr(error, "status_code", None) == 503 else ItemError
            raise kind(f"vLLM failed the request. {explain(error.__cause__ or error)}") from error
        if reply.finish_reason not in ("stop", "length"):
            raise TransientError(f"vLLM ended the request early: {reply.finish_reason}.")
        return reply

    def _parameters(self, prompt: TokenizedPrompt) -> Any:
        from vllm.sampling_params import RequestOutputKind, SamplingParams, StructuredOutputsParams

        final = RequestOutputKind.FINAL_ONLY
        if prompt.weighed:
            return SamplingParams(
                max_tokens=1,
                temperature=0,
                logprobs=len(prompt.weighed),
                logprob_token_ids=list(prompt.weighed),
                detokenize=False,
                output_kind=final,
            )
        sampling, choices = prompt.request.sampling, prompt.choices
        grammar = StructuredOutputsParams(choice=list(choices.by_text)) if choices else None
        return SamplingParams(
            max_tokens=prompt.max_tokens,
            temperature=sampling.temperature,
            top_p=1.0 if sampling.top_p is None else sampling.top_p,
            top_k=sampling.top_k or 0,
            repetition_penalty=sampling.repetition_penalty or 1.0,
            seed=prompt.seed if sampling.temperature else None,
            stop=prompt.stop,
            stop_token_ids=sorted(self.chat.end_tokens),
            structured_outputs=grammar,
            # Responses are decoded from the tokens. vLLM's text only finds stops and choices.
            detokenize=bool(prompt.stop or choices),
            skip_special_tokens=False,
            spaces_between_special_tokens=False,
            output_kind=final,
        )


def engine_arguments(
    folder: Path, load: LoadOptions, max_model_len: int, adapter: Path | None = None
) -> dict[str, Any]:
    """Return vLLM's `AsyncEngineArgs`. It turns prefix caching on by itself where that works."""
    arguments: dict[str, Any] = {
        "model": str(folder),
        "dtype": load.dtype,
        "quantization": load.quantization,
        "max_model_len": max_model_len,
        "generation_config": "vllm",
        "disable_log_stats": True,
    }
    if not load.gpus:
        # A CPU build would take most of the memory, and compile for minutes.
        arguments |= {"kv_cache_memory_bytes": cpu_cache_bytes(), "enforce_eager": True}
        arguments["worker_extension_cls"] = "scoreyard.models.engines.vllm_worker.Extension"
    elif load.gpus < 1:
        arguments["gpu_memory_utilization"] = _USABLE_SHARE * load.gpus
    elif load.gpus > 1:
        if load.gpus != int(load.gpus):
            raise InputError(f"`gpus` above 1 must be a whole number, not {load.gpus}.")
        # The replica holds the cards already, so vLLM must not ask Ray for more.
        arguments |= {"tensor_parallel_size": int(load.gpus), "distributed_executor_backend": "mp"}
    if adapter:
        rank = next((rank for rank in _LORA_RANKS if rank >= _rank(adapter)), _rank(adapter))
        arguments |= {"enable_lora": True, "max_lora_rank": rank}
    return arguments | load.engine_args


def _rank(adapter: Path) -> int:
    """vLLM reads fewer of peft's settings than peft does, and would pass over these."""
    settings = adapter_settings(adapter)
    for key in ("rank_pattern", "alpha_pattern", "layer_replication", "trainable_token_indices"):
        if settings.get(key):
            raise InputError(f"vLLM can't apply an adapter's `{key}`. Merge it into its base.")
    if changes_base(settings):
        raise InputError("vLLM can't apply an adapter that began by changing its base. Merge it.")
    return int(settings["r"])


def load(folder: Path, load: LoadOptions, adapter: Path | None = None) -> VllmEngine:
    """Start vLLM on a text model, with its LoRA adapter if it has one."""
    _require_device(load)
    os.environ["VLLM_NO_USAGE_STATS"] = "1"
    # An engine stays on one node. Unless told, vLLM finds and uses the machine's outward address.
    os.environ.setdefault("VLLM_HOST_IP", "127.0.0.1")
    os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")  # This process has threads.
    # That sampler is compiled at the first start, and never used for requests that have a seed.
    os.environ.setdefault("VLLM_USE_FLASHINFER_SAMPLER", "0")
    with loading(folder):
        return VllmEngine(ModelFiles(folder, adapter), load)


def _require_device(load: LoadOptions) -> None:
    """Each build of vLLM runs on one kind of device, whichever the model was given."""
    from vllm.platforms import current_platform

    if load.gpus and current_platform.is_cpu():
        raise InputError(
            "it was given a GPU, but this build of vLLM runs only on the CPU. Install "
            "`scoreyard[vllm]`, or set `gpus: 0`."
        )
    if not load.gpus and not current_platform.is_cpu():
        raise InputError(
            "this build of vLLM needs a GPU, but none was found or `gpus` is 0. Check that "
            "`nvidia-smi` lists the cards. To use the CPU, set `engine: transformers`."
        )


def _start(arguments: Any, *, last_try: bool = False) -> tuple[Any, ErrorLog]:
    from vllm.usage.usage_lib import UsageContext
    from vllm.v1.engine.async_llm import AsyncLLM

    log = ErrorLog()
    try:
        with log.capturing():
            # This context picks offline `LLM`'s `max_num_seqs` and `max_num_batched_tokens`
            # for the card. AsyncLLM's own defaults leave a large card half idle.
            return AsyncLLM.from_engine_args(arguments, usage_context=UsageContext.LLM_CLASS), log
    except Exception as error:
        cause = explain(log.cause(error))
        if last_try or not _GPU_MEMORY_BUSY.search(cause):
            raise InputError(cause) from error
    # The card's last engine may still have been giving back its memory.
    time.sleep(_GPU_RETRY_SECONDS)
    return _start(arguments, last_try=True)
