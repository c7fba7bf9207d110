#include "blank_pages.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

namespace lanescope {
namespace {

bool is_blank(uintptr_t address, size_t size) {
  const auto* bytes = reinterpret_cast<const char*>(address);
  return !bytes[0] && std::memcmp(bytes, bytes + 1, size - 1) == 0;
}

void release_between(uintptr_t first, uintptr_t last) {
  const size_t page = sysconf(_SC_PAGESIZE);
  for (uintptr_t at = (first + page - 1) / page * page; at + page <= last; at += page) {
    const uintptr_t run = at;
    while (at + page <= last && is_blank(at, page)) at += page;
    if (at > run) madvise(reinterpret_cast<void*>(run), at - run, MADV_DONTNEED);
  }
}

int release_in(dl_phdr_info* library, size_t, void* wanted) {
  if (library->dlpi_addr != static_cast<link_map*>(wanted)->l_addr) return 0;
  for (size_t index = 0; index < library->dlpi_phnum; ++index) {
    const auto& segment = library->dlpi_phdr[index];
    const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
    // Only beyond the file's contents does a released page read as zeros again.
    if (segment.p_type == PT_LOAD) release_between(start + segment.p_filesz, start + segment.p_memsz);
  }
  return 1;
}

}  // namespace

void release_blank_pages(void* handle) {
  link_map* library = nullptr;
  if (handle && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0) dl_iterate_phdr(release_in, library);
}

}  // namespace lanescope
