"""Time the programs of examples/programs, and record each under a default `lanescope run`.

    python benchmarks/record_program_profiles.py FOLDER [PROGRAM...]

It writes FOLDER/profiles.tar.xz, and takes 60 GB of memory for all the programs at once.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from record_program_traces import EXAMPLES, Variant, path_of, variants
from turns import Job, take_turns


def jobs_of(variant: Variant, folder: Path) -> Iterator[Job]:
    name, fixed = variant
    script = [EXAMPLES / f"{name}.py", *["--fixed"] * fixed, "--seconds"]
    yield Job([*script, "0.4"], path_of(variant, folder, "plain.log"))
    yield Job([*script, "1"], path_of(variant, folder, "log"), ["-o", path_of(variant, folder, "lsp")])


def main(output: Path, chosen: list[str]) -> None:
    examples = [variant for variant in variants(chosen) if variant[0] != "transformer_step"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        turns = take_turns([job for variant in examples for job in jobs_of(variant, folder)])
        for variant in examples:
            for figures in re.findall("{.*step_s.*}", path_of(variant, folder, "plain.log").read_text()):
                path_of(variant, folder, "plain").write_text(figures)
        output.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["tar", "-I", "xz -T0 -3", "-cf", output / "profiles.tar.xz", "-C", folder, "."], check=True
        )
    sys.exit(any(turn.status for turn in turns))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
