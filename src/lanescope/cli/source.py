"""`lanescope source`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lanescope.cli import options
from lanescope.cli.messages import tell
from lanescope.model.errors import LanescopeError, UnknownFormat
from lanescope.model.patterns import KernelPattern

if TYPE_CHECKING:
    from lanescope.analysis.kernel.source.listing import Listing
    from lanescope.model.profile import Profile

_MOST_IN_FULL = 20  # kernels, as text
_MOST_SAMPLED_IN_FULL, _MOST_IN_BRIEF = 2, 10


def source(
    path: Annotated[Path, typer.Argument(help="A profile, a binary, or a folder such as Triton's cache.")],
    kernel: options.Kernel = None,
    line: Annotated[
        str | None, typer.Option("--line", metavar="FILE:N", help="Only this line, or FILE:N-M.")
    ] = None,
    source_dir: Annotated[
        list[Path] | None,
        typer.Option("--source-dir", metavar="FOLDER", help="Where the source is now. May be repeated."),
    ] = None,
    chip: Annotated[
        str | None,
        typer.Option("--chip", metavar="CHIP", help="Which of a binary's architectures: sm_90, gfx942, pvc."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show every kernel in full, however many.")
    ] = False,
    assembly: Annotated[
        bool, typer.Option("--assembly", help="Show the instructions in program order, with their loops.")
    ] = False,
    brief: options.Brief = False,
    form: Annotated[options.Listing, typer.Option("--format")] = options.Listing.TEXT,
) -> None:
    """Show which instructions each line became and, for a profile, where the time goes. Needs no GPU."""
    from lanescope.analysis.kernel.source import binaries
    from lanescope.analysis.kernel.source.line_selection import LineChoice

    pattern = None if kernel is None else KernelPattern.parse(kernel)
    choice = None if line is None else LineChoice.parse(line)
    folders = source_dir or []
    for folder in folders:
        if not folder.is_dir():
            raise LanescopeError(
                f"--source-dir {folder} is not a folder. Name the folder that holds the source."
            )
    everything = everything or choice is not None or form is options.Listing.JSON
    everything &= not brief or choice is not None
    shortened, last_words = False, ""
    if profile := _open_profile(path):
        if chip:
            tell("--chip was ignored: a profile holds the code that ran.")
        listings, shortened, last_words = _from_profile(profile, path, pattern, folders, everything)
    else:
        found, notes = binaries.find_kernels(path, pattern.name if pattern else None, chip)
        for note in notes:
            tell(note)
        if len(names := dict.fromkeys(each.name for each in found)) > _MOST_IN_FULL and not (
            everything or brief
        ):
            _write_names(list(names))
            return
        listings = binaries.list_kernels(
            found[: None if choice or not brief else _MOST_IN_BRIEF], folders, chip
        )
    views = [(each, lines) for each in listings if (lines := choice.lines(each) if choice else each.lines)]
    if choice and not views:
        raise choice.refusal(listings)
    if brief:
        from lanescope.report.source.brief import write_brief_listings

        write_brief_listings(views, sys.stdout, form is options.Listing.JSON)
    elif form is options.Listing.JSON:
        from lanescope.report.source.json_listing import SCHEMA, listing_json

        print(json.dumps({"schema": SCHEMA, "kernels": [listing_json(*view) for view in views]}))
    else:
        from lanescope.report.source.text import write_listing
        from lanescope.report.terminal import Terminal

        terminal = Terminal(sys.stdout)
        for number, view in enumerate(views):
            if number:
                terminal.line()
            write_listing(*view, terminal, shortened, assembly)
    if last_words:
        tell(last_words)


def _write_names(names: list[str]) -> None:
    from lanescope.views.names import printable

    print("\n".join(map(printable, names)), flush=True)
    tell(f"There are {len(names):,} kernels. Choose with -k REGEX, or show them all with --all.")


def _open_profile(path: Path) -> "Profile | None":
    """None for a binary. A folder of a profiler's files may hold binaries too."""
    from lanescope import api
    from lanescope.analysis.kernel.source.binaries import is_binary
    from lanescope.analysis.kernel.source.profiles import with_code

    compiled = is_binary(path)
    if compiled and not path.is_dir():
        return None
    try:
        profile = api.load(path)
    except LanescopeError as error:
        if compiled:
            return None
        if not isinstance(error, UnknownFormat):
            raise
        raise LanescopeError(
            f"{path} is neither a profile nor compiled code. "
            "Give a profile, or what the compiler made: a cubin, a code object, a program or a library."
        ) from None
    return profile if with_code(profile) or not compiled else None


def _from_profile(
    profile: "Profile", path: Path, pattern: KernelPattern | None, folders: list[Path], everything: bool
) -> tuple[list["Listing"], bool, str]:
    """The listings, whether to keep them brief, and what was left out."""
    from lanescope.analysis.kernel.source import profiles

    matching = [
        k for k in profiles.longest_first(profile) if not pattern or pattern.matches(profile.kernels[k])
    ]
    if pattern and not matching:
        raise LanescopeError(f"No kernel in {path} matches {pattern.text!r}. `lanescope report` lists them.")
    held = profiles.with_code(profile)
    if not (kernels := [k for k in matching if k in held]):
        raise LanescopeError(
            f"{path} holds no code or samples{' for those kernels' if held else ''}. "
            "Profile with `lanescope run`, and -k NAME for a library's kernel, or give the program's binary."
        )
    sampled = set(profile.samples.kernel.tolist()).intersection(kernels)
    most = _MOST_SAMPLED_IN_FULL if sampled and not pattern else _MOST_IN_FULL
    brief = not everything and len(kernels) > most
    shown = kernels[:_MOST_IN_BRIEF] if brief else kernels
    found = profiles.listings(profile, shown, folders)
    problems = list(
        dict.fromkeys(filter(None, (profiles.problem(profile, k) for k in shown if k not in found)))
    )
    if problems and not found:
        raise LanescopeError(problems[0])
    if brief:
        share = f"The longest {len(shown)} of {len(kernels):,} kernels," if shown != kernels else "Shown"
        problems.append(f"{share} in brief. See the assembly with -k REGEX or --all.")
    return list(found.values()), brief, " ".join(problems)
