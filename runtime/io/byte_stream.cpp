#include "io/byte_stream.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/fail.hpp"
#include "base/sizes.hpp"

namespace tegula::io {
namespace {

constexpr Index input_bytes = 128 * kibibyte;

}  // namespace

/// ISA-L's state points only to its input and output, so a copy of it resumes on any rank.
struct ByteStream::Inflater {
  inflate_state state;
  std::array<std::uint8_t, input_bytes> input;
};

ByteStream::ByteStream(const File& file, const Extent& extent)
    : file_(file), extent_(extent), offset_(extent.begin) {
  if (extent.packing == Packing::plain) return;
  inflater_ = std::make_unique<Inflater>();
  isal_inflate_init(&inflater_->state);
  inflater_->state.crc_flag = extent.packing == Packing::gzip ? ISAL_GZIP : ISAL_GZIP_NO_HDR;
}

ByteStream::~ByteStream() = default;

void ByteStream::fill_input() {
  inflate_state& state = inflater_->state;
  offset_ -= state.avail_in;
  const Index count = std::min(input_bytes, extent_.end - offset_);
  file_.read(offset_, inflater_->input.data(), count);
  offset_ += count;
  state.next_in = inflater_->input.data();
  state.avail_in = static_cast<std::uint32_t>(count);
}

/// A gzip file may be several joined. As in gzip, anything else after the first is passed over.
bool ByteStream::start_next_member() {
  inflate_state& state = inflater_->state;
  if (extent_.packing == Packing::deflate) {
    if (state.crc != extent_.crc) refuse("{}: is damaged: its checksum is wrong", name());
    return false;
  }
  // ISA-L needs a member's header in one piece.
  if (state.avail_in < input_bytes / 2 && offset_ < extent_.end) fill_input();
  if (state.avail_in < 2 || state.next_in[0] != 0x1f || state.next_in[1] != 0x8b) return false;
  isal_inflate_reset(&state);
  state.crc_flag = ISAL_GZIP;
  return true;
}

Index ByteStream::inflate(std::uint8_t* target, Index count) {
  inflate_state& state = inflater_->state;
  Index done = 0;
  while (done < count && !ended_) {
    if (state.block_state == ISAL_BLOCK_FINISH) {
      ended_ = !start_next_member();
      continue;
    }
    if (state.avail_in == 0) fill_input();
    const bool starved = state.avail_in == 0;
    state.next_out = target + done;
    state.avail_out = static_cast<std::uint32_t>(std::min(count - done, gibibyte));
    const int status = isal_inflate(&state);
    if (status == ISAL_INCORRECT_CHECKSUM) refuse("{}: is damaged: its checksum is wrong", name());
    if (status != ISAL_DECOMP_OK) refuse("{}: is damaged: it cannot be inflated", name());
    const Index made = state.next_out - (target + done);
    const bool in_header = extent_.packing == Packing::gzip && state.wrapper_flag == 0;
    if (in_header || (starved && made == 0 && state.block_state != ISAL_BLOCK_FINISH)) {
      refuse("{}: is truncated: its compressed data stops short", name());
    }
    done += made;
  }
  return done;
}

Index ByteStream::read(void* target, Index count) {
  if (inflater_) return inflate(static_cast<std::uint8_t*>(target), count);
  count = std::min(count, extent_.end - offset_);
  file_.read(offset_, target, count);
  offset_ += count;
  return count;
}

std::string ByteStream::read(Index count) {
  std::string bytes(static_cast<std::size_t>(count), '\0');
  bytes.resize(static_cast<std::size_t>(read(bytes.data(), count)));
  return bytes;
}

Index ByteStream::skip(Index count) {
  std::vector<char> passed(static_cast<std::size_t>(std::min(count, 256 * kibibyte)));
  Index done = 0;
  while (done < count) {
    const Index got = read(passed.data(), std::min(count - done, std::ssize(passed)));
    if (got == 0) break;
    done += got;
  }
  return done;
}

Index ByteStream::bookmark_bytes() { return sizeof(Index) + sizeof(bool) + sizeof(inflate_state); }

void ByteStream::save(std::byte*& bookmark) const {
  put(bookmark, offset_ - (inflater_ ? inflater_->state.avail_in : 0));
  put(bookmark, ended_);
  if (inflater_) put(bookmark, inflater_->state);
}

void ByteStream::restore(const std::byte*& bookmark) {
  get(bookmark, offset_);
  get(bookmark, ended_);
  if (!inflater_) return;
  get(bookmark, inflater_->state);
  inflater_->state.avail_in = 0;
}

}  // namespace tegula::io
