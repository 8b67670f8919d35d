"""Runs a harness's command so that nothing of it outlives its cell, or the driver."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path

from scoreyard.core.errors import ItemError
from scoreyard.spec.command import Command


async def run_command(spec: Command, environment: dict[str, str], folder: Path, log: Path) -> int:
    """Return the exit status."""
    for target, source in spec.mounts.items():
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        (folder / target).symlink_to(source)
    if spec.image:
        return await _in_container(spec, environment, folder, log)
    with log.open("ab") as output:
        try:
            child = await asyncio.create_subprocess_exec(
                *spec.command or (),
                stdin=DEVNULL,
                stdout=output,
                stderr=output,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise ItemError(f"the command did not start: {error}") from None
    # Its standard input closes when the driver ends, even by `kill -9`.
    script = f"read line; kill -9 -{child.pid}"
    guard = await asyncio.create_subprocess_exec(
        "/bin/sh", "-c", script, stdin=PIPE, stderr=DEVNULL, start_new_session=True
    )
    try:
        return await child.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        guard.kill()
        await asyncio.gather(child.wait(), guard.wait())


async def _in_container(spec: Command, environment: dict[str, str], folder: Path, log: Path) -> int:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    # Nested, so that it is sent by value: the image needn't hold Scoreyard.
    def launch(arguments: list[str], variables: dict[str, str], cwd: str, log_path: str) -> int:
        import subprocess

        own = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        with Path(log_path).open("ab") as output:
            merged = {**variables, **own}
            return subprocess.call(arguments, env=merged, cwd=cwd, stdout=output, stderr=output)

    files = filter(Path.is_file, filter(Path.is_absolute, map(Path, spec.command or ())))
    volumes = [f"--volume={path}:{path}" for path in (folder, log, *spec.mounts.values(), *files)]
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    task = ray.remote(launch).options(
        num_cpus=0,
        max_retries=0,
        scheduling_strategy=here,
        runtime_env={"container": {"image": spec.image, "run_options": volumes}},
    )
    # The variables are an argument: the dashboard shows a runtime environment's to everyone.
    result = task.remote(spec.command, environment, str(folder), str(log))
    try:
        return int(await result)
    except ray.exceptions.RayError as error:
        raise ItemError(f"the container failed: {str(error).strip().splitlines()[-1]}") from None
    finally:
        ray.cancel(result, force=True)
