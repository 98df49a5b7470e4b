#include "io/checksum.hpp"

#include <xxhash.h>

#include <algorithm>
#include <memory>

#include "base/sizes.hpp"

#ifdef __x86_64__
#include <xxh_x86dispatch.h>
#endif

namespace tegula::io {

std::uint64_t checksum_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t checksum_of(const File& file) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_64bits_reset(state.get());
  for (Index offset = 0; offset < file.size(); offset += mebibyte) {
    const std::string piece = file.read(offset, std::min(mebibyte, file.size() - offset));
    XXH3_64bits_update(state.get(), piece.data(), piece.size());
  }
  return XXH3_64bits_digest(state.get());
}

}  // namespace tegula::io
