#include "policy/authorship.h"

#include <algorithm>
#include <initializer_list>

namespace lanescope {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words words) {
  return std::any_of(words.begin(), words.end(), [&](auto word) { return text.rfind(word, 0) == 0; });
}

bool contains_any(std::string_view text, Words words) {
  return std::any_of(words.begin(), words.end(), [&](auto word) { return text.find(word) != text.npos; });
}

}  // namespace

Author author_of(std::string_view symbol, std::string_view caller) {
  const std::string_view file = caller.substr(caller.rfind('/') + 1);
  if (starts_with_any(symbol, {"triton_poi_", "triton_red_", "triton_per_", "triton_tem_", "triton_for_",
                               "triton_spl_", "triton_unk_"})) {
    return Author::Compiler;
  }
  if (starts_with_any(file, {"libcublas", "libcudnn", "libcufft", "libcusparse", "libcusolver", "libcurand",
                             "libcutensor", "libnpp", "libnvjpeg"})) {
    return Author::Vendor;
  }
  // PyTorch's own kernels are C++. It also launches the user's Triton kernels from within a compiled model.
  if (starts_with_any(file, {"libtorch_cuda"}) && starts_with_any(symbol, {"_Z"})) return Author::Framework;
  if (starts_with_any(symbol, {"cupy_"})) return Author::Package;
  if (starts_with_any(file, {"libnvinfer", "libonnxruntime", "libnccl", "libnvshmem"}))
    return Author::Package;

  const bool installed = contains_any(caller, {"/site-packages/", "/dist-packages/"});
  const bool launches_for_the_user =
      contains_any(caller, {"/cupy", "/numba", "/triton/", "/pycuda/", "/cuda/bindings/", "/cuda/core/",
                            "/warp/", "/taichi/", "/libtorch_python"});
  return installed && !launches_for_the_user ? Author::Package : Author::User;
}

bool is_library(std::string_view caller) {
  const Author author = author_of("_Z", caller);
  return author == Author::Vendor || author == Author::Framework;
}

bool only_fills(std::string_view symbol) {
  return contains_any(symbol, {"distribution_elementwise", "FillFunctor", "arange", "_copy_kernel_cuda"});
}

}  // namespace lanescope
