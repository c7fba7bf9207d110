"""Installs lanescope as users do, tries it outside the checkout, and measures it. The aim is 400 MB.

python benchmarks/install.py                   the last commit, by git URL: with a compiler, and without
python benchmarks/install.py dist/NAME.whl     a wheel from scripts/make-wheel

It also resolves lanescope beside releases of PyTorch, from their metadata alone.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TORCH = "2.1.2", "2.4.1", "2.6.0", "2.7.1", "2.9.1", "2.11.0", "2.13.0", "2.14.1"
COMPILER = re.compile(r"(^|-)(c\+\+|g\+\+|clang\+\+|gcc|cc|clang|cmake|g?make)(-\d+)?$")
USES = (
    "demo -o demo.lsp",
    "report demo.lsp -o demo.html",
    "report demo.lsp -o demo.parquet",
    "source demo.lsp -k naive_sgemm",
    "diff demo.lsp demo.lsp",
    "metrics show dram__bytes_read.sum --chip GH100",
)


def run(*command: object, **options: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def path_without_compilers(folder: Path) -> str:
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not COMPILER.search(program.name):
            (folder / program.name).symlink_to(program)
    return str(folder)


def disk_bytes(folder: Path) -> int:
    return int(run("du", "--summarize", "--block-size=1", folder).split()[0])


def try_out(source: str, folder: Path, compiler: bool) -> None:
    run(sys.executable, "-m", "venv", venv := folder / "venv")
    path = os.environ["PATH"] if compiler else path_without_compilers(folder / "bin")
    place = {"cwd": folder, "env": os.environ | {"PATH": path}}
    empty = disk_bytes(venv)
    run(venv / "bin/pip", "install", "--quiet", "--no-cache-dir", source, **place)
    size = disk_bytes(venv) - empty
    for use in USES:
        run(venv / "bin/lanescope", *use.split(), **place)
    doctor = subprocess.run([venv / "bin/lanescope", "doctor"], capture_output=True, text=True, **place)
    collector = next(line for line in doctor.stdout.splitlines() if "collector:" in line)
    if ("ok" in collector.split()) != (compiler or source.endswith(".whl")):
        sys.exit(f"doctor is wrong, or the collector is:\n{doctor.stdout}")
    for library in venv.rglob("liblanescope_collector.so"):
        run(venv / "bin/python", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library)
    how = "with a compiler" if compiler else "without a compiler"
    print(f"{how}: {size / 2**20:.0f} MiB ({size / 1e6:.0f} MB), and {len(USES)} commands work. {collector}")


def resolve(folder: Path) -> None:
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "uv")
    for version in TORCH:
        command = folder / "bin/uv", "pip", "compile", "--no-annotate", ROOT / "pyproject.toml", "-"
        pins = run(*command, input=f"torch=={version}")
        print(f"torch {version}:", *re.findall(r"^nvidia-cuda-(?:cupti|nvdisasm)\S+", pins, re.MULTILINE))


if __name__ == "__main__":
    wheel = sys.argv[1:] and str(Path(sys.argv[1]).resolve())
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    for with_compiler in [False] if wheel else [False, True]:
        with tempfile.TemporaryDirectory() as work:
            try_out(wheel or f"git+{ROOT.as_uri()}@{commit}", Path(work), with_compiler)
    with tempfile.TemporaryDirectory() as work:
        resolve(Path(work))
