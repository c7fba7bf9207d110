"""Cubins of Triton kernels that were loaded before the collector started, if CUPTI did not report them."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

from lanescope.assembly.nvidia.triton_cache import cached_cubins
from lanescope.collect.nvidia.records import Kind, ProcessRecords
from lanescope.collect.nvidia.spool_folder import record_files, run_folder


class _CrcParameters(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("cubin_size", ctypes.c_size_t),
        ("cubin", ctypes.c_char_p),
        ("crc", ctypes.c_uint64),
    )


def add_cached_cubins(spool: Path, cupti: Path) -> None:
    """Samples name their cubin by its checksum, so no other build of a kernel can be taken for it."""
    if "triton" not in sys.modules:
        return
    folder = run_folder(spool, 0)
    wanted = {
        (process.texts.get(function, ""), crc)
        for process in map(ProcessRecords, record_files(spool, 0))
        for function, crc in set(process.table(Kind.PC_SAMPLE)[["function", "cubin"]].tolist())
        if not (folder / f"{crc}.cubin").exists()
    }
    for symbol, crc in wanted:
        for path in cached_cubins(symbol):
            with suppress(OSError, ValueError):
                if _checksum(image := path.read_bytes(), cupti) == crc:
                    (folder / f"{crc}.cubin").write_bytes(image)
                    break


def _checksum(image: bytes, cupti: Path) -> int | None:
    parameters = _CrcParameters(ctypes.sizeof(_CrcParameters), len(image), image, 0)
    return None if ctypes.CDLL(str(cupti)).cuptiGetCubinCrc(ctypes.byref(parameters)) else parameters.crc
