#include "launcher/train/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tegula::launcher::train {
namespace {

const std::map<std::string, Names> keys_by_table{
    {"", {"seed"}},
    {"data", {"inputs", "labels", "test_inputs", "test_labels", "scale", "shuffle"}},
    {"model", {"layers", "loss", "dtype", "init_weights"}},
    {"train", {"epochs", "batch", "checkpoint_every", "keep_checkpoints", "shards", "output"}}};

std::string dotted(std::string_view table, std::string_view key) {
  return fmt::format("{}{}{}", table, table.empty() ? "" : ".", key);
}

/// A right key under the wrong heading is nearest to itself.
void refuse_misplaced_keys(ConfigTables& tables) {
  std::map<std::string, Names> homes = keys_by_table;
  homes["optimizer"] = {"lr", "clip_norm", "clip_value", "weight_decay", "momentum"};
  for (auto& [name, table] : tables) {
    for (const auto& [home, keys] : homes) {
      for (const std::string_view key : keys) {
        if (home == name || !table.has(std::string(key))) continue;
        refuse("{}: there is no such key; did you mean '{}'{}?", table.at(std::string(key)).where,
               dotted(home, key), home.empty() ? ", above the first table" : "");
      }
    }
  }
}

DType read_dtype(Settings& model) {
  constexpr std::array types{DType::float32, DType::float64, DType::float16, DType::bfloat16};
  Names names;
  for (const DType type : types) names.push_back(name_of(type));
  const std::string chosen = model.choice("dtype", names);
  return *std::find_if(types.begin(), types.end(),
                       [&chosen](DType type) { return name_of(type) == chosen; });
}

std::vector<Settings> read_layers(const Setting& list) {
  if (!list.items || list.items->empty()) list.refuse_value(R"-(a list such as ["linear(10)"])-");
  std::vector<Settings> layers;
  for (const Setting& item : *list.items) layers.push_back(Settings::of_call(item));
  return layers;
}

}  // namespace

Config::Config(const std::string& path, const job::Params& overrides)
    : tables(read_config_file(path, overrides)) {
  refuse_misplaced_keys(tables);
  for (const auto& [name, keys] : keys_by_table) tables.at(name).expect(keys);
  seed = tables.at("").count("seed", 0, 0);

  Settings& data = tables.at("data");
  scale = data.number("scale", any_number, 1);
  shuffle = data.flag("shuffle", true);

  Settings& model = tables.at("model");
  dtype = read_dtype(model);
  layers = read_layers(model.at("layers"));
  loss = Settings::of_call(model.at("loss"));
  if (model.has("init_weights")) init_weights = model.text("init_weights");

  Settings& train = tables.at("train");
  epochs = train.count("epochs");
  batch = train.count("batch");
  if (train.has("checkpoint_every")) checkpoint_every = train.count("checkpoint_every");
  keep_checkpoints = train.count("keep_checkpoints", 2);
  if (train.has("shards")) shards = train.count("shards");
  output = train.text("output", "run");
}

Identity Config::identity() const {
  Identity all;
  for (const auto& [name, table] : tables) {
    for (const auto& [key, spelling] : table.spellings()) all[dotted(name, key)] = spelling;
  }
  for (const char* free : {"train.epochs", "train.output", "model.layers"}) all.erase(free);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    all[fmt::format("model.layers[{}]", i)] = layers[i].call_spelling();
  }
  all["model.loss"] = loss.call_spelling();
  all["the command"] = "train";
  return all;
}

}  // namespace tegula::launcher::train
