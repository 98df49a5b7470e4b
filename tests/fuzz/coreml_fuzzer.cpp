// An input is the manifest, the model and the weights of a Core ML package, with a mark between
// them. The package is written to the working folder.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

#include "tests/fuzz/imported_model.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // `seeds.py` relies on this mark and on the order of the files.
  constexpr std::string_view mark = "<next>";
  const std::filesystem::path package = "model.mlpackage";
  std::filesystem::create_directories(package / "Data/com.apple.CoreML/weights");
  std::string rest(data, data + size);
  for (const char* name : {"Manifest.json", "Data/com.apple.CoreML/model.mlmodel",
                           "Data/com.apple.CoreML/weights/weight.bin"}) {
    const std::size_t end = std::min(rest.find(mark), rest.size());
    std::filesystem::remove(package / name);
    std::ofstream(package / name, std::ios::binary) << rest.substr(0, end);
    rest.erase(0, end + mark.size());
  }
  tegula::import::try_model(package);
  return 0;
}
