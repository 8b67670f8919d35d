"""An outside harness, as written in a spec: a dataset that is a command."""

from pathlib import PurePosixPath
from typing import Literal

from pydantic import Field, field_validator

from scoreyard.spec.base import Section
from scoreyard.spec.model import VariableName, is_secret_name

HarnessVariable = Literal[
    "EVAL_OUTPUT_DIR",
    "EVAL_INFERENCE_URL",
    "EVAL_MODEL_NAME",
    "EVAL_AUTH_HEADER_NAME",
    "EVAL_AUTH_HEADER_VALUE",
]


class Command(Section):
    """An outside harness: a program that evaluates a model and writes a metrics.json."""

    command: list[str] | None = Field(None, min_length=1)
    """The program and its arguments. No shell reads them."""
    env: dict[VariableName, str] = {}
    pass_env: list[VariableName] = []
    """Variables of the driver that it may see too. Their values are not stored."""
    rename_env: dict[HarnessVariable, VariableName] = {}
    mounts: dict[str, str] = {}
    """By a path inside its working folder: a file or folder, relative to the spec."""
    image: str | None = None
    """A container image with the cluster's versions of Ray and Python."""
    timeout: float = Field(6 * 3600, gt=0)
    """Seconds for one model."""

    @field_validator("env")
    @classmethod
    def _refuse_secrets(cls, env: dict[str, str]) -> dict[str, str]:
        for name in filter(is_secret_name, env):
            raise ValueError(f"{name} would be stored with the run. List it under `pass_env`")
        return env

    @field_validator("mounts")
    @classmethod
    def _keep_inside(cls, mounts: dict[str, str]) -> dict[str, str]:
        for target in map(PurePosixPath, mounts):
            if target.is_absolute() or ".." in target.parts or not target.parts:
                raise ValueError(f"{target} is not a path inside the working folder")
        return mounts
