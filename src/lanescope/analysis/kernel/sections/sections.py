"""Puts a kernel's sections together."""

from collections.abc import Iterable, Sequence

from lanescope.analysis.kernel import roofline
from lanescope.analysis.kernel.occupancy import Occupancy, occupancy_of, why_unknown
from lanescope.analysis.kernel.results import KernelResults
from lanescope.analysis.kernel.sections import launch, roofs, verdicts
from lanescope.analysis.kernel.sections.counted import CountedParts
from lanescope.analysis.kernel.sections.figures import Bars, Figure, FigureList, Part, Section
from lanescope.analysis.kernel.sections.metric_values import MetricValues, was_not_asked_for
from lanescope.analysis.kernel.sections.sampled import sampled_states
from lanescope.analysis.summary import Summary
from lanescope.metrics.builtin import data_file
from lanescope.metrics.section_layout import FigureLayout
from lanescope.metrics.user_definitions import load_definitions, stored_definitions
from lanescope.model.profile import Device

TITLES = {
    "speed-of-light": "Speed of light",
    "roofline": "Roofline",
    "compute": "Compute workload",
    "memory": "Memory workload",
    "scheduler": "Scheduler",
    "warp-states": "Warp states",
    "instructions": "Instructions",
    "launch": "Launch",
    "occupancy": "Occupancy",
}
FULL_SET = "`lanescope run --set full`"


class Sections:
    """Make it once for a summary: each formula is evaluated for all of its kernels together."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._devices = {device.index: device for device in summary.profile.devices}
        self._values: dict[int, MetricValues] = {}

    def of(self, entry: KernelResults) -> list[Section]:
        device = self._devices[entry.kernel.device]
        occupancy = occupancy_of(device, entry.kernel)
        counted = {key: CountedParts(key, self._values_on(device), entry) for key in TITLES}

        def from_counters(key: str, verdict: str = "") -> Section:
            return self._section(key, entry, verdict, counted[key].parts(), counted[key].missing())

        return [
            from_counters("speed-of-light", verdicts.speed_of_light(counted["speed-of-light"], entry)),
            self._roofline(entry, device, counted["speed-of-light"].value("time.clock")),
            from_counters("compute", verdicts.compute(counted["compute"])),
            from_counters("memory", verdicts.memory(counted["memory"])),
            from_counters("scheduler", verdicts.scheduler(counted["scheduler"])),
            self._warp_states(entry, device, counted["warp-states"]),
            from_counters("instructions"),
            self._launch(entry, occupancy, counted["launch"]),
            self._occupancy(entry, device, occupancy, counted["occupancy"]),
        ]

    def _values_on(self, device: Device) -> MetricValues:
        if device.index not in self._values:
            profile = self._summary.profile
            kernels = [entry.index for entry in self._summary.kernels if entry.kernel.device == device.index]
            definitions = [
                *stored_definitions(profile.info.get("definitions") or ()),
                *load_definitions(self._summary.definitions),
            ]
            self._values[device.index] = MetricValues(profile, device, kernels, definitions)
        return self._values[device.index]

    def _roofline(self, entry: KernelResults, device: Device, clock_hz: float | None) -> Section:
        values, duration_ns, metric_values = entry.values, entry.duration_ns, self._values_on(device)
        portable = data_file("portable")
        missing = [
            metric_values.figure(
                FigureLayout(name, name, portable[name]["unit"], portable[name]["description"], (name,)),
                entry.index,
            )
            for name in roofline.COUNTS
            if (name not in values or values[name].value is None) and metric_values.can_collect((name,))
        ]
        if found := roofs.roofline_of(entry.case, duration_ns):
            verdict = roofs.roofline_verdict(found, whole=not missing)
            notes = roofs.write_back_note(entry.case), roofs.clock_note(entry.case, found, clock_hz)
            return self._section("roofline", entry, verdict, roofs.roofline_parts(found, *notes), missing)
        untimed = "" if duration_ns else "There are no rates, as the profile holds no duration."
        return self._section("roofline", entry, "", roofs.untimed_parts(entry.case), missing, untimed)

    def _warp_states(self, entry: KernelResults, device: Device, counted: CountedParts) -> Section:
        parts = list(counted.parts())
        sampled = sampled_states(self._summary.profile.samples, entry.index, device.vendor)
        if sampled and not counted.known("reasons"):
            # The portable kinds of stall would only repeat the samples.
            parts = [sampled, *(part for part in parts if not isinstance(part, Bars))]
        elif sampled and device.vendor == "amd":
            # Its counters know only three states.
            parts.insert(0, sampled)
        return self._section("warp-states", entry, verdicts.warp_states(parts), parts, counted.missing())

    def _launch(self, entry: KernelResults, occupancy: Occupancy | None, counted: CountedParts) -> Section:
        figures = (*launch.launch_figures(entry.kernel, occupancy), *counted.known("counted"))
        unknown = "" if entry.kernel.block else "The file holds no launch shape; `lanescope run` records it."
        parts = [FigureList("", figures)] if figures else []
        return self._section(
            "launch", entry, launch.launch_verdict(entry.kernel, occupancy), parts, (), unknown
        )

    def _occupancy(
        self, entry: KernelResults, device: Device, occupancy: Occupancy | None, counted: CountedParts
    ) -> Section:
        if occupancy is None:
            unknown = f"There is no theoretical occupancy, as {why_unknown(device, entry.kernel)}."
            return self._section("occupancy", entry, "", counted.parts(), counted.missing(), unknown)
        parts = launch.occupancy_parts(occupancy, counted.known("achieved"))
        return self._section(
            "occupancy",
            entry,
            launch.occupancy_verdict(occupancy, bool(entry.kernel.triton)),
            parts,
            counted.missing(),
        )

    def _section(
        self,
        key: str,
        entry: KernelResults,
        verdict: str,
        parts: Iterable[Part],
        missing: Sequence[Figure],
        unknown: str = "",
    ) -> Section:
        """`unknown` names a gap that counters would not fill."""
        filled = tuple(parts)
        failed = next((each.reason for each in missing if not was_not_asked_for(each)), None)
        if failed:
            cure = f"{'Not all counted' if filled else 'Not counted'}: {failed.rstrip('.')}."
        elif missing:
            cure = f"{FULL_SET} {'adds more' if filled else 'fills this in'}."
        elif filled or unknown:
            cure = ""
        else:
            cure = f"lanescope knows no counters for this on {self._values[entry.kernel.device].target}."
        return Section(key, TITLES[key], verdict, filled, f"{unknown} {cure}".strip(), tuple(missing))
