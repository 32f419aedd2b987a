import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def lineage():
    """Runs the `lineage` command that is on PATH or in LINEAGE, and gives its lines of JSON."""

    def run(*args, text=""):
        command = [os.environ.get("LINEAGE", "lineage"), *map(str, args)]
        output = subprocess.run(command, input=text, text=True, capture_output=True).stdout
        return [json.loads(line) for line in output.splitlines()]

    return run
