import re
import shutil
import subprocess
from pathlib import Path

import pytest
from gpu.runs import Runner


@pytest.fixture
def runner(tmp_path, request):
    return Runner(tmp_path, re.sub(r"\W+", "-", request.node.name).strip("-"))


@pytest.fixture(scope="session")
def scenarios_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("programs") / "scenarios"
    # From a copy, so that recordings do not name the checkout.
    shutil.copy(Path(__file__).parent / "programs" / "scenarios.cu", program.parent)
    command = ["nvcc", "-arch=native", "-std=c++17", "-lineinfo", "scenarios.cu", "-o", program, "-ldl"]
    subprocess.run(command, cwd=program.parent, check=True)
    return program
