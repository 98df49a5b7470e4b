#include "exec/tuning.hpp"

#include <algorithm>

#include "base/axes.hpp"
#include "exec/syntax_walk.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/sharding.hpp"

namespace tegula::exec {
namespace {

bool calls(const Definition& definition, std::string_view function) {
  bool found = false;
  for_each_expression(definition.program->body, [&](const job::Expression& expression) {
    found = found || is_call_of(expression, function);
  });
  return found;
}

/// A guess at how many rows of a product one sample makes. Whole numbers are taken for tokens.
Index rows_of_sample(const TensorType& batch) {
  constexpr Index longest_row = 1024;
  const Index elements = element_count(batch.shape) / batch.shape[0];
  if (!is_floating(batch.dtype) || batch.shape.size() == 1) return elements;
  return elements / std::min(batch.shape.back(), longest_row);
}

/// A shard is as small as a product can be at full speed, so that its values stay in the cache.
Index shards_for(const TensorType& batch) {
  constexpr Index ample_rows = 128;
  constexpr Index least_rows = 32;
  constexpr Index few_shards = 4;
  constexpr Index most_shards = 1024;
  const Index samples = batch.shape[0];
  const Index rows = samples * rows_of_sample(batch);
  Index ample = rows / ample_rows;
  // Images shrink to a few positions in a network's last layers, which have most of its weights.
  if (batch.shape.size() == 4) {
    constexpr Index ample_image_elements = Index{3} * 128 * 128;
    ample = std::min(ample, element_count(batch.shape) / ample_image_elements);
  }
  const Index shards =
      std::clamp(ample, std::clamp<Index>(rows / least_rows, 1, few_shards), most_shards);
  return std::min(samples, shards > 1 ? round_up(shards, 2) : 1);
}

/// The input that counts the samples: the first that has several axes, or else the first vector.
const TensorType* batch_among(const std::vector<TensorType>& inputs) {
  for (const std::size_t least_axes : {2U, 1U}) {
    for (const TensorType& input : inputs) {
      if (input.shape.size() >= least_axes && element_count(input.shape) > 0) return &input;
    }
  }
  return nullptr;
}

/// `is_tuned` finds the call in the job's text, since the feeds are cut before the job begins.
void note_tuning() {
  const Call call(tuning_function);
  call.returns();
}

void list_functions(FunctionList& list) {
  list.add("tune_for_inference()",
           "Has a compiled job cut its batch into shards and pack its weights, as imported models "
           "do. Results change within rounding.",
           {}, note_tuning);
}

const Family family{"Executables", list_functions};

}  // namespace

bool is_tuned(const Definition& definition) {
  return calls(definition, tuning_function) && !calls(definition, "track");
}

FeedCuts cut_feeds(const Definition& definition, const std::vector<TensorType>& inputs,
                   DeviceKind device) {
  const TensorType* batch =
      device == DeviceKind::cpu && is_tuned(definition) ? batch_among(inputs) : nullptr;
  FeedCuts cuts;
  if (batch != nullptr) {
    cuts.shards = ceil_div(batch->shape[0], rows_of_shard(batch->shape[0], shards_for(*batch)));
  }
  for (const auto& [shape, dtype] : inputs) {
    const bool is_cut = batch != nullptr && element_count(shape) > 0 && !shape.empty() &&
                        shape[0] == batch->shape[0];
    cuts.types.push_back({dtype, is_cut ? shard_grid(shape, cuts.shards) : default_grid(shape)});
  }
  return cuts;
}

}  // namespace tegula::exec
