// An input is an ONNX file. It is written to the working folder, beside a file of external data.

#include <cstdint>
#include <cstdio>
#include <fstream>

#include "tests/fuzz/imported_model.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  [[maybe_unused]] static const bool has_weights =
      (std::ofstream("weights") << std::string(2000, '?')).good();
  // Without its extension, it has to be recognised by its content.
  const char* name = size % 4 == 0 ? "model" : "model.onnx";
  std::remove(name);
  std::ofstream(name, std::ios::binary) << std::string(data, data + size);
  tegula::import::try_model(name);
  return 0;
}
