#include "session/build_check.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "session/machine.hpp"

namespace tegula {
namespace {

using Field = std::array<char, 128>;

/// Every build must be able to read this from every other, so its layout never changes. It holds no
/// lengths or offsets.
struct Greeting {
  /// Builds that know no greeting read these as a rank with other ops, and refuse it.
  std::array<Word, 8> zeros{};
  Field host{};
  Field library{};
  /// Empty where the program started MPI itself, since it may couple different programs.
  Field program{};
};

Field field_of(std::string_view text) {
  Field field{};
  text.copy(field.data(), field.size());
  return field;
}

std::string_view text_of(const Field& field) {
  return {field.data(), strnlen(field.data(), field.size())};
}

/// The GNU build id among a segment's notes, in hexadecimal; "" if there is none.
std::string build_id_in(const char* notes, Index size, Index alignment) {
  constexpr Index header_bytes = sizeof(ElfW(Nhdr));
  std::string digits;
  for (Index start = 0; start + header_bytes <= size && digits.empty();) {
    ElfW(Nhdr) note{};
    std::memcpy(&note, notes + start, sizeof note);
    const Index body = round_up(start + header_bytes + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && std::strcmp(notes + start + header_bytes, "GNU") == 0) {
      for (const char byte : std::string_view(notes + body, note.n_descsz)) {
        digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
      }
    }
    start = round_up(body + note.n_descsz, alignment);
  }
  return digits;
}

struct BuildIds {
  std::optional<std::string> program;
  std::string library;
};

int note_build_id(dl_phdr_info* object, std::size_t /*size*/, void* found) {
  const auto own_code = reinterpret_cast<ElfW(Addr)>(&note_build_id);
  bool is_library = false;
  std::string id;
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const ElfW(Addr) start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && own_code - start < segment.p_memsz) is_library = true;
    if (segment.p_type != PT_NOTE || !id.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    id = build_id_in(reinterpret_cast<const char*>(start), static_cast<Index>(segment.p_memsz),
                     std::max<Index>(4, static_cast<Index>(segment.p_align)));
  }
  auto& ids = *static_cast<BuildIds*>(found);
  // The program comes first.
  if (!ids.program) ids.program = id;
  if (is_library) ids.library = id;
  return is_library ? 1 : 0;
}

Greeting own_greeting() {
  BuildIds ids;
  dl_iterate_phdr(note_build_id, &ids);
  return {.host = field_of(host_name()),
          .library = field_of(TEGULA_VERSION " " + ids.library),
          .program = field_of(program_owns_mpi() ? "" : ids.program.value_or(""))};
}

Greeting read_greeting(const Words& words) {
  if (words.size() * sizeof(Word) != sizeof(Greeting)) {
    return {.host = field_of("its host"), .library = field_of("an older one")};
  }
  Greeting greeting;
  std::memcpy(static_cast<void*>(&greeting), words.data(), sizeof greeting);
  return greeting;
}

}  // namespace

void require_one_build(World& world) {
  const Greeting own = own_greeting();
  Words words(sizeof own / sizeof(Word));
  std::memcpy(words.data(), &own, sizeof own);
  const std::vector<Words> all = world.all_gather(words);
  const Greeting first = read_greeting(all.front());
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    const Greeting other = read_greeting(all[rank]);
    const auto compare = [&](Field Greeting::*field, std::string_view what) {
      if (other.*field == first.*field) return;
      refuse(
          "rank {} on {} runs a different build of {} ({}) than rank 0 on {} ({}): install one "
          "build on every host, and check PATH and LD_LIBRARY_PATH there",
          rank, text_of(other.host), what, text_of(other.*field), text_of(first.host),
          text_of(first.*field));
    };
    compare(&Greeting::library, "Tegula");
    if (first.program[0] != '\0' && other.program[0] != '\0') {
      compare(&Greeting::program, "the program");
    }
  }
}

}  // namespace tegula
