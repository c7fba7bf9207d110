"""Giving back a library's zero pages frees them, and changes nothing that it can read."""

import subprocess
from pathlib import Path

NATIVE = Path(__file__).parents[2] / "native" / "src"

LIBRARY = """
enum { kPages = 1024, kPage = 4096 };
char from_file[4 * kPage] = {[2 * kPage] = 7};
char table[kPages * kPage];

__attribute__((constructor)) static void fill(void) {
  from_file[2 * kPage] = 0;
  for (int i = 0; i < kPages * kPage; ++i) ((volatile char*)table)[i] = 0;
  for (int page = 0; page < kPages; page += 4) table[page * kPage + page * 1365 % kPage] = 1;
}

int sum(void) {
  int total = from_file[2 * kPage];
  for (int i = 0; i < kPages * kPage; ++i) total += table[i];
  return total;
}
"""
PROGRAM = r"""
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <cstdint>
#include <cstdio>
#include "blank_pages.h"

int main(int, char** arguments) {
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  void* library = dlopen(arguments[1], RTLD_NOW);
  const auto table = reinterpret_cast<uintptr_t>(dlsym(library, "table"));
  lanescope::release_blank_pages(nullptr);
  lanescope::release_blank_pages(library);
  unsigned char pages[1024] = {};
  int resident = 0;
  if (mincore(reinterpret_cast<void*>(table / 4096 * 4096), sizeof pages * 4096, pages)) return 1;
  for (unsigned char page : pages) resident += page & 1;
  std::printf("%d %d", resident, reinterpret_cast<int (*)()>(dlsym(library, "sum"))());
}
"""


def test_only_pages_of_zeros_are_released(tmp_path):
    (tmp_path / "library.c").write_text(LIBRARY)
    (tmp_path / "main.cpp").write_text(PROGRAM)
    subprocess.run(["cc", "-shared", "-fPIC", "library.c", "-o", "library.so"], cwd=tmp_path, check=True)
    build = ["c++", "-std=c++17", "-I", NATIVE, "main.cpp", NATIVE / "blank_pages.cpp", "-ldl"]
    subprocess.run(build, cwd=tmp_path, check=True)
    resident, total = map(int, subprocess.check_output(["./a.out", "./library.so"], cwd=tmp_path).split())
    assert total == 256
    assert 256 <= resident <= 258
