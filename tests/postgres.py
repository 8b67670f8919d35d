"""A real PostgreSQL server for the tests, on a Unix socket in a private folder."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.ray_cluster import wait_until


class Postgres:
    def __init__(self):
        found = [
            *map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")),
            shutil.which("initdb"),
        ]
        if not found[0]:
            assert not os.environ.get("CI"), "PostgreSQL is not installed"
            pytest.skip("needs PostgreSQL's server programs (initdb)")
        self._programs = Path(found[0]).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="sypg", dir="/tmp"))
        # PostgreSQL refuses to run as root.
        self._as = {"user": "nobody" if os.geteuid() == 0 else None, "cwd": self._folder}
        if self._as["user"]:
            shutil.chown(self._folder, "nobody")
        data = self._folder / "data"
        assert (
            self._run(
                "initdb", "-D", data, "-U", "tester", "-E", "UTF8", "--no-locale", "--no-sync"
            )
            == 0
        )
        settings = "-k", self._folder, "-h", "", "-F", "-N", "300"
        command = [self._programs / "postgres", "-D", data, *settings]
        self._server = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as)
        wait_until(lambda: self._run("pg_isready", "-h", self._folder) == 0, "PostgreSQL")

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        assert self._run("createdb", "-h", self._folder, "-U", "tester", name) == 0
        return f"postgresql://tester@/{name}?host={self._folder}"

    def close(self):
        self._server.send_signal(2)
        self._server.wait()
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        return subprocess.run(
            command, stdout=subprocess.DEVNULL, check=False, **self._as
        ).returncode
