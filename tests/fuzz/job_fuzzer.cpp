#include <cstdint>
#include <tegula/error.hpp>

#include "job/parser.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    tegula::job::parse({reinterpret_cast<const char*>(data), size}, "fuzz.tg");
  } catch (const tegula::Error& error) {
    if (error.kind() != tegula::ErrorKind::bad_input) throw;
  }
  return 0;
}
