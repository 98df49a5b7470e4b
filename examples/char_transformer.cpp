// Trains a small transformer to go on with a text, byte by byte, and then lets it write.
// Try: mpirun -np 2 build/bin/example_char_transformer --text README.md

#include "char_transformer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <string>

namespace example {
namespace {

using Chance = std::mt19937_64;

struct Settings {
  std::string text_file;
  TransformerSizes sizes;
  Index steps = 200;
  Index batch = 32;
  Index sample = 300;
};

[[noreturn]] void refuse(const std::string& message) {
  throw tegula::Error(tegula::ErrorKind::bad_input, message);
}

Settings read_flags(const std::vector<std::string>& words) {
  Settings settings;
  const std::map<std::string, Index*> counts{
      {"--steps", &settings.steps},        {"--batch", &settings.batch},
      {"--sample", &settings.sample},      {"--context", &settings.sizes.context},
      {"--width", &settings.sizes.width},  {"--heads", &settings.sizes.heads},
      {"--layers", &settings.sizes.layers}};
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const std::string& flag = words[i];
    if (i + 1 == words.size() || (flag != "--text" && !counts.contains(flag))) {
      refuse("cannot use " + flag +
             "; the flags are --text FILE, and --steps, --batch, --sample, --context, --width, "
             "--heads and --layers, each with a count");
    }
    const std::string& value = words[i + 1];
    if (flag == "--text") {
      settings.text_file = value;
      continue;
    }
    Index& count = *counts.at(flag);
    const char* end = value.data() + value.size();
    const auto [stop, error] = std::from_chars(value.data(), end, count);
    if (error != std::errc() || stop != end || count < (flag == "--sample" ? 0 : 1)) {
      refuse(std::string(flag).append(" takes a positive count, not ").append(value));
    }
  }
  return settings;
}

/// Sentences whose end repeats their subject, which takes attention to learn.
std::string make_text(Chance& chance) {
  const std::array animals{"heron", "otter", "badger", "magpie", "weasel", "toad"};
  const std::array deeds{"hides", "sleeps", "waits", "sings"};
  const std::array places{"by the mill", "under the bridge", "in the reeds", "on the roof"};
  const auto pick = [&chance](const auto& words) { return words[chance() % words.size()]; };
  std::ostringstream text;
  for (int line = 0; line < 5000; ++line) {
    const char* animal = pick(animals);
    text << "the " << animal << ' ' << pick(deeds) << ' ' << pick(places) << ". good " << animal
         << "!\n";
  }
  return text.str();
}

std::string read_text(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  std::ostringstream text;
  if (!(text << file.rdbuf())) refuse(path + ": cannot read any text from it");
  return text.str();
}

/// A text, and the numbers by which the model knows its bytes.
class Corpus {
 public:
  explicit Corpus(std::string text) : text_(std::move(text)) {
    const std::set<char> used(text_.begin(), text_.end());
    alphabet_.assign(used.begin(), used.end());
  }

  const std::string& text() const { return text_; }
  const std::string& alphabet() const { return alphabet_; }

  /// In rows of `length`.
  Tensor encode(const std::string& bytes, Index length) const {
    std::vector<Index> codes;
    codes.reserve(bytes.size());
    for (const char byte : bytes) codes.push_back(static_cast<Index>(alphabet_.find(byte)));
    return tegula::from_vector(codes, {std::ssize(codes) / length, length});
  }

  /// Stretches from anywhere in the text, and the same one byte further on.
  std::vector<Tensor> draw_batch(Index count, Index length, Chance& chance) const {
    const auto span = static_cast<std::size_t>(length);
    std::string given;
    std::string next;
    for (Index i = 0; i < count; ++i) {
      const std::size_t start = chance() % (text_.size() - span);
      given.append(text_, start, span);
      next.append(text_, start + 1, span);
    }
    return {encode(given, length), encode(next, length)};
  }

 private:
  std::string text_;
  std::string alphabet_;
};

void train(const CharTransformer& model, const Corpus& corpus, const Settings& settings,
           Chance& chance) {
  const nn::Schedule decay = nn::cosine_schedule(settings.steps, {.end_factor = 0.1});
  nn::Trainer trainer(model, next_character_loss, nn::adamw({.lr = 5e-3}),
                      {.schedule = nn::warmup_schedule(10, decay), .clipping = {.max_norm = 1}});
  for (Index step = 1; step <= settings.steps; ++step) {
    Tensor loss = trainer.step(corpus.draw_batch(settings.batch, settings.sizes.context, chance));
    if (step % 50 == 0 || step == settings.steps)
      tegula::print("step", step, "loss", std::move(loss));
  }
  trainer.wait();
}

/// Goes on from the start of the text.
std::string write(const CharTransformer& model, const Corpus& corpus, const Settings& settings,
                  Chance& chance) {
  constexpr double temperature = 0.6;
  const CharTransformer writer = nn::reify(model, {nn::Graph(), nn::Mode::inference});
  const Index context = settings.sizes.context;
  std::string text = corpus.text().substr(0, static_cast<std::size_t>(context));
  for (Index written = 0; written < settings.sample; ++written) {
    const Tensor logits =
        writer(corpus.encode(text.substr(static_cast<std::size_t>(written)), context));
    const Tensor last = tegula::slice(logits, {{}, {.start = -1}});
    const auto odds = tegula::softmax(last / temperature).to_vector<float>();
    text +=
        corpus
            .alphabet()[std::discrete_distribution<std::size_t>(odds.begin(), odds.end())(chance)];
  }
  return text;
}

void program(Settings settings) {
  Chance chance(1);
  const Corpus corpus(settings.text_file.empty() ? make_text(chance)
                                                 : read_text(settings.text_file));
  if (std::ssize(corpus.text()) <= settings.sizes.context) {
    refuse((settings.text_file.empty() ? "the text" : settings.text_file) +
           " must be longer than the context");
  }
  settings.sizes.alphabet = std::ssize(corpus.alphabet());
  const CharTransformer model(settings.sizes);
  model.initialize(1);
  tegula::print(model.parameter_count(), "parameters");
  train(model, corpus, settings, chance);
  if (settings.sample > 0) tegula::print(write(model, corpus, settings, chance));
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return tegula::run(argc, argv, [&] {
    example::program(example::read_flags({argv + 1, argv + argc}));
  });
}
