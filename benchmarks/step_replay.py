"""What `--set basic` costs a training loop, and how much of it is diagnosed. Needs a GPU and PyTorch."""

import argparse
import tempfile
from pathlib import Path

from measuring import HERE, Figures, median, plain, profiled, python, report, time_share

STEPS = 30
WORKLOAD = python("transformer_step.py", STEPS)


def coverage(kernels: list[Figures]) -> Figures:
    tests = {
        "counted": lambda kernel: kernel["measured_launches"],
        "judged": lambda kernel: kernel["measured_launches"] and not kernel["lacks"],
        "found": lambda kernel: kernel["findings"],
        "suspect": lambda kernel: any(each.get("suspect") for each in kernel["metrics"].values()),
    }
    return {name: time_share(kernels, test) for name, test in tests.items()}


def compare(runs: list[Figures], plains: list[Figures]) -> None:
    added = sorted(run["loop_s"] - median(plains, "loop_s") for run in runs)
    middle = median(runs, "loop_s") - median(plains, "loop_s")
    print(f"added to the loop: {middle:.2f} s ({added[0]:.2f} to {added[-1]:.2f})")
    print(f"added to the whole program: {median(runs, 'work_s') - median(plains, 'work_s'):.2f} s")
    after, before = (1000 * median(each, "last_steps_s") for each in (runs, plains))
    print(f"the last steps: {after:.2f} ms, against {before:.2f} ms")
    memory = median(runs, "loop_peak_mb") - median(plains, "loop_peak_mb")
    print(f"added to the program's peak memory: {memory:.0f} MB")
    print(f"lanescope's own peak memory: {median(runs, 'lanescope_peak_mb'):.0f} MB")
    print(f"from the program's exit to the end of the summary: {median(runs, 'summary_s'):.2f} s")
    print(
        f"GPU time counted: {median(runs, 'counted'):.1f} %; judged by every rule: "
        f"{median(runs, 'judged'):.1f} %; with a finding: {median(runs, 'found'):.1f} %; "
        f"with a suspect value: {median(runs, 'suspect'):.1f} %"
    )
    print(f"loss: {runs[0]['loss']:.4f}, against {plains[0]['loss']:.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--replay", default="step", choices=["step", "auto"])
    parser.add_argument("--reference", action="store_true", help="collect reference-metrics.txt instead")
    parser.add_argument("--baseline", action="store_true", help="also rerun each launch of a step: minutes")
    parser.add_argument("--keep", type=Path, help="where to keep the last profile")
    options = parser.parse_args()
    names = ",".join((HERE / "reference-metrics.txt").read_text().split())
    what = ["--metrics", names] if options.reference else ["--set", "basic"]
    with tempfile.TemporaryDirectory() as folder:
        output = options.keep or Path(folder, "step.lsp")
        plain(WORKLOAD)  # warms up the disk's caches and the GPU
        plains, runs = [], []
        for _ in range(options.runs):
            plains.append(plain(WORKLOAD))
            run = profiled(WORKLOAD, output, *what, "--replay", options.replay)
            last = report(output)
            runs.append(run | coverage(last["kernels"]))
        print(f"{last['devices'][0]['name']}, {last['info']['passes']} passes, medians of {options.runs}")
        compare(runs, plains)
        if options.baseline:
            launches = [kernel["launches"] for kernel in last["kernels"]]
            step = sum(count // STEPS for count in launches)
            last_step = ["--replay", "kernel", "-s", str(sum(launches) - step), "-c", str(step)]
            run = profiled(WORKLOAD, Path(folder, "kernel.lsp"), *what, *last_step)
            print(f"kernel replay of {step} launches adds {run['loop_s'] - median(plains, 'loop_s'):.1f} s")


if __name__ == "__main__":
    main()
