#include "kernels/cuda/compiler.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "kernels/cuda/tile_kernel.hpp"
#include "tests/support/checks.hpp"

namespace tegula::cuda {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr int hopper = 90;
const auto is_machine_code = StartsWith("\177ELF");
const KernelSource halve{
    "halve", "KERNEL halve(BUFFER(x)) { *(u16*)x = half_from_float(float_from_half(*x) / 2); }"};

TEST(Compiler, TakesEveryKernelOfTheBackEnd) {
  ASSERT_FALSE(OwnKernel::all().empty());
  for (const DType dtype : {DType::float32, DType::float64}) {
    KernelSource all{"all", ""};
    for (const OwnKernel* kernel : OwnKernel::all()) all.body += kernel->source(dtype).body;
    EXPECT_THAT(Compiler(hopper, {}).image_of(all), is_machine_code);
  }
}

TEST(Compiler, LeavesAGpuThatItDoesNotKnowToTheDriver) {
  EXPECT_THAT(Compiler(990, {}).image_of(halve), HasSubstr(".entry halve"));
}

TEST(Compiler, NamesWhatItRefuses) {
  EXPECT_THAT(testing::error_of([] { Compiler(21, {}); }), HasSubstr("compute capability 2.1"));
  EXPECT_THAT(testing::error_of([] {
                Compiler(hopper, {}).image_of({"broken", "KERNEL broken() { nowhere(); }"});
              }),
              AllOf(HasSubstr("the kernel broken"), HasSubstr("nowhere")));
}

TEST(KernelCache, IsUsedOnlyWhileItIsWholeAndForItsOwnGpu) {
  const testing::TemporaryFolder folder;
  const Compiler compiler(hopper, folder.path());
  const std::string image = compiler.image_of(halve);
  const fs::path file = fs::directory_iterator(folder.path())->path();

  // Version 1 of the format, with the XXH3-128 of "abc".
  std::ofstream(file) << "tegula-kernel 1 06b05ab6733a618578af5f94892f3950\nabc";
  EXPECT_EQ(compiler.image_of(halve), "abc");
  EXPECT_THAT(Compiler(80, folder.path()).image_of(halve), is_machine_code);

  for (const char* damaged : {"", "tegula-kernel 1 06b05ab6733a618578af5f94892f3950\nab",
                              "tegula-kernel 2 06b05ab6733a618578af5f94892f3950\nabc"}) {
    std::ofstream(file) << damaged;
    EXPECT_EQ(compiler.image_of(halve), image);
    EXPECT_GT(fs::file_size(file), image.size());
  }
}

TEST(KernelCache, ThatCannotBeWrittenIsNoError) {
  const testing::TemporaryFolder folder;
  EXPECT_THAT(Compiler(hopper, folder.write("file", "")).image_of(halve), is_machine_code);
}

}  // namespace
}  // namespace tegula::cuda
