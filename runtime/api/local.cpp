#include <tegula/local.hpp>

#include "base/fail.hpp"
#include "graph/graph.hpp"
#include "ops/host_data.hpp"
#include "session/session_access.hpp"

namespace tegula::detail {
namespace {

/// What a rank brings to the call. Its blocks follow.
struct Offer {
  std::string_view call;
  DType dtype;
  WordSpan shape;

  auto fields() { return std::tie(call, dtype, shape); }
};

struct OfferedBlock {
  WordSpan start;
  WordSpan shape;
  Index address;
  Index elements;

  auto fields() { return std::tie(start, shape, address, elements); }
};

struct Verdict {
  ErrorKind kind;
  /// Empty on success.
  std::string_view error;

  auto fields() { return std::tie(kind, error); }
};

Shape shape_of(WordSpan words) { return {words.begin(), words.end()}; }

std::string describe(const HostBlock& block) {
  return fmt::format("rank {}'s block of shape {} at {}", block.rank, to_string(block.shape),
                     to_string(block.start));
}

void check_block(const Offer& call, const Shape& shape, const HostBlock& block, Index elements) {
  bool inside = block.start.size() == shape.size() && block.shape.size() == shape.size();
  for (std::size_t axis = 0; inside && axis < shape.size(); ++axis) {
    inside = block.start[axis] >= 0 && block.shape[axis] >= 0 &&
             block.shape[axis] <= shape[axis] - block.start[axis];
  }
  if (!inside) refuse("{}: {} does not lie in {}", call.call, describe(block), to_string(shape));
  if (elements != element_count(block.shape)) {
    refuse("{}: {} has an array of {} elements", call.call, describe(block), elements);
  }
}

std::vector<HostBlock> read_offers(const std::vector<Words>& offers, const Offer& own,
                                   const Shape& shape) {
  std::vector<HostBlock> blocks;
  for (Rank rank = 0; rank < std::ssize(offers); ++rank) {
    WordSpan rest = offers[static_cast<std::size_t>(rank)];
    const Offer offer = rest.empty() ? Offer{} : take<Offer>(rest);
    if (offer.call != own.call) refuse("{}: rank {} did not make this call", own.call, rank);
    if (offer.dtype != own.dtype || shape_of(offer.shape) != shape_of(own.shape)) {
      refuse("{}: rank {} gave another shape or element type than rank 0", own.call, rank);
    }
    while (!rest.empty()) {
      const auto block = take<OfferedBlock>(rest);
      blocks.push_back({rank, block.address, shape_of(block.start), shape_of(block.shape)});
      check_block(own, shape, blocks.back(), block.elements);
    }
  }
  return blocks;
}

bool overlap(const HostBlock& a, const HostBlock& b) {
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (std::max(a.start[axis], b.start[axis]) >=
        std::min(a.start[axis] + a.shape[axis], b.start[axis] + b.shape[axis])) {
      return false;
    }
  }
  return true;
}

void require_exact_cover(const std::vector<HostBlock>& blocks, const Shape& shape) {
  Index covered = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (overlap(blocks[i], blocks[j])) {
        refuse("from_local: {} overlaps {}", describe(blocks[i]), describe(blocks[j]));
      }
    }
    covered += element_count(blocks[i].shape);
  }
  if (covered != element_count(shape)) {
    refuse("from_local: the blocks cover {} of the {} elements of {}", covered,
           element_count(shape), to_string(shape));
  }
}

/// Rank 0 runs `lead` on all offers, while the others wait to hear how it went.
void collective(Session& session, const Offer& offer, const std::vector<RawBlock>& blocks,
                const std::function<void(const std::vector<Words>&)>& lead) {
  Words own = packed(offer);
  for (const RawBlock& block : blocks) {
    pack(own, OfferedBlock{block.start, block.shape, reinterpret_cast<Index>(block.data),
                           block.elements});
  }
  const std::vector<Words> offers = SessionAccess::gather(session, own);
  Words answer = packed(Verdict{});
  try {
    if (session.rank() == manager_rank) lead(offers);
  } catch (const Error& error) {
    answer = packed(Verdict{error.kind(), error.what()});
  }
  answer = SessionAccess::broadcast(session, answer);
  if (answer.empty()) refuse("{}: rank 0 ended the session without making this call", offer.call);
  const auto verdict = unpack<Verdict>(answer);
  if (!verdict.error.empty()) throw Error(verdict.kind, std::string(verdict.error));
}

void finish_copying(const Tensor& copies) {
  Graph& graph = Graph::current();
  graph.wait(*graph.demand(TensorAccess::node(copies)));
}

}  // namespace

Tensor from_local(Session& session, const Shape& shape, DType dtype,
                  const std::vector<RawBlock>& blocks) {
  const Offer offer{"from_local", dtype, shape};
  Tensor result;
  collective(session, offer, blocks, [&](const std::vector<Words>& offers) {
    std::vector<HostBlock> all = read_offers(offers, offer, shape);
    require_exact_cover(all, shape);
    result = gather_blocks(shape, dtype, std::move(all));
    finish_copying(result);
  });
  return result;
}

void to_local(Session& session, Tensor x, DType dtype, const std::vector<RawBlock>& blocks) {
  const Offer offer{"to_local", dtype, {}};
  collective(session, offer, blocks, [&](const std::vector<Words>& offers) {
    if (x.dtype() != dtype) {
      refuse("to_local: the tensor holds {}, not {}", name_of(x.dtype()), name_of(dtype));
    }
    std::vector<HostBlock> all = read_offers(offers, offer, x.shape());
    finish_copying(scatter_blocks(std::move(x), std::move(all)));
  });
}

}  // namespace tegula::detail
