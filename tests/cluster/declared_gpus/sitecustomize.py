"""Has a node's replicas load on the CPU, so that tests of placement can declare GPUs."""

import sys

if sys.orig_argv[1:2] and sys.orig_argv[1].endswith("default_worker.py"):
    from dataclasses import replace

    from msgspec import structs

    from scoreyard.models.engines.config import EngineConfig

    start = EngineConfig.start
    EngineConfig.start = lambda self: start(replace(self, load=structs.replace(self.load, gpus=0)))
