#include "kernels/cuda/compiler.hpp"

#include <nvrtc.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <sstream>

#include "base/fail.hpp"
#include "kernels/cuda/libraries.hpp"

namespace tegula::cuda {
namespace {

namespace fs = std::filesystem;

/// As kernels/gpu/dialect.hpp asks.
constexpr const char* prelude = R"(
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define TO_SHARED
#define ALIGNED(bytes) __align__(bytes)
#define BUFFER(name) u8* name
#define ADDRESS(name) (name)
#define LOCAL_ID ((int)threadIdx.x)
#define GROUP_SIZE ((int)blockDim.x)
#define GROUP_X ((i64)blockIdx.x)
#define GROUP_Y ((i64)blockIdx.y)
#define GROUPS_X ((i64)gridDim.x)
#define GROUPS_Y ((i64)gridDim.y)
#define BARRIER() __syncthreads()
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
FUNCTION float float_from_bits(u32 x) { return __uint_as_float(x); }
FUNCTION u32 bits_of_float(float x) { return __float_as_uint(x); }
FUNCTION double double_from_bits(u64 x) { return __longlong_as_double((i64)x); }
FUNCTION u64 bits_of_double(double x) { return (u64)__double_as_longlong(x); }
FUNCTION float float_from_half(u16 x) {
  float y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
  return y;
}
FUNCTION u16 half_from_float(float x) {
  u16 y;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
}
#line 1
)";

constexpr std::array options{"--std=c++17",     "--fmad=false",     "--ftz=false",
                             "--prec-div=true", "--prec-sqrt=true", "--disable-warnings"};

std::string hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// A cached file is this line, with the format's version, and then the image.
std::string heading_of(std::string_view image) { return "tegula-kernel 1 " + hash_of(image); }

/// Empty unless the file is there and whole.
std::string read_cached(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string heading;
  std::ostringstream rest;
  if (!std::getline(file, heading) || !(rest << file.rdbuf())) return {};
  std::string image = std::move(rest).str();
  return heading == heading_of(image) ? image : std::string();
}

/// Other ranks may read or write the same file meanwhile.
void write_cached(const fs::path& path, const std::string& image) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const fs::path draft = fmt::format("{}.{}", path.string(), getpid());
  std::ofstream file(draft, std::ios::binary);
  file << heading_of(image) << '\n' << image;
  file.close();
  if (file) fs::rename(draft, path, ignored);
  fs::remove(draft, ignored);
}

}  // namespace

fs::path default_cache_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder == '/') return fs::path(folder) / below / "tegula/cuda";
  }
  return {};
}

Compiler::Compiler(int capability, fs::path cache) : cache_(std::move(cache)) {
  int major = 0;
  int minor = 0;
  int count = 0;
  TEGULA_CUDA_CALL(nvrtc, nvrtcVersion, &major, &minor);
  TEGULA_CUDA_CALL(nvrtc, nvrtcGetNumSupportedArchs, &count);
  std::vector<int> known(static_cast<std::size_t>(count));
  TEGULA_CUDA_CALL(nvrtc, nvrtcGetSupportedArchs, known.data());
  std::erase_if(known, [capability](int other) { return other > capability; });
  if (known.empty()) {
    fail("cuda: CUDA {}.{} cannot compile for compute capability {}.{}", major, minor,
         capability / 10, capability % 10);
  }
  is_known_ = known.back() == capability;
  target_ = fmt::format("--gpu-architecture={}_{}", is_known_ ? "sm" : "compute", known.back());
  identity_ = fmt::format("{}.{} {}", major, minor, target_);
  for (const char* option : options) identity_ += option;
}

std::string Compiler::image_of(const KernelSource& source) const {
  const std::string text = prelude + source.body;
  if (cache_.empty()) return compile(source.name, text);
  const fs::path path = cache_ / hash_of(identity_ + text);
  std::string image = read_cached(path);
  if (image.empty()) {
    image = compile(source.name, text);
    write_cached(path, image);
  }
  return image;
}

std::string Compiler::compile(const std::string& name, const std::string& text) const {
  nvrtcProgram program = nullptr;
  TEGULA_CUDA_CALL(nvrtc, nvrtcCreateProgram, &program, text.c_str(), name.c_str(), 0, nullptr,
                   nullptr);
  const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(
      &program, TEGULA_CUDA_FUNCTION(nvrtc, nvrtcDestroyProgram));
  const auto fetch = [program](auto get_size, auto get) {
    std::size_t size = 0;
    check(Library::nvrtc, "NVRTC", get_size(program, &size));
    std::string bytes(size, '\0');
    check(Library::nvrtc, "NVRTC", get(program, bytes.data()));
    return bytes;
  };
  std::vector<const char*> flags(options.begin(), options.end());
  flags.push_back(target_.c_str());
  if (TEGULA_CUDA_FUNCTION(nvrtc, nvrtcCompileProgram)(program, static_cast<int>(flags.size()),
                                                       flags.data()) != NVRTC_SUCCESS) {
    const std::string log = fetch(TEGULA_CUDA_FUNCTION(nvrtc, nvrtcGetProgramLogSize),
                                  TEGULA_CUDA_FUNCTION(nvrtc, nvrtcGetProgramLog));
    fail_in("compiling the kernel " + name, log.c_str());
  }
  return is_known_ ? fetch(TEGULA_CUDA_FUNCTION(nvrtc, nvrtcGetCUBINSize),
                           TEGULA_CUDA_FUNCTION(nvrtc, nvrtcGetCUBIN))
                   : fetch(TEGULA_CUDA_FUNCTION(nvrtc, nvrtcGetPTXSize),
                           TEGULA_CUDA_FUNCTION(nvrtc, nvrtcGetPTX));
}

}  // namespace tegula::cuda
