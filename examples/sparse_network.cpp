// An evaluation network for chess positions, in the style of the trainer bullet. It learns a simple
// evaluation of random positions. Try: mpirun -np 2 build/bin/example_sparse_network

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>

#include <tegula/activations.hpp>
#include <tegula/layers.hpp>
#include <tegula/losses.hpp>
#include <tegula/tegula.hpp>
#include <tegula/trainer.hpp>

namespace {

namespace nn = tegula::nn;
using tegula::Index;
using tegula::Tensor;

constexpr int squares = 64;
constexpr int kinds = 6;
constexpr int most_pieces = 32;
constexpr Index features = Index{2} * kinds * squares;
constexpr Index hidden = 64;
constexpr Index buckets = 8;

/// Each side sees the board from its own end, through the same weights. The number of pieces picks
/// one of several outputs.
struct Network : nn::Model {
  nn::SparseAffine accumulator{features, hidden};
  nn::Linear output{2 * hidden, buckets};

  void declare(nn::Members& members) override {
    members.add("l0", accumulator);
    members.add("l1", output);
  }

  /// Takes the features of the side to move, those of the other side, and the buckets. Gives the
  /// chance that the side to move wins.
  std::vector<Tensor> process_all(std::vector<Tensor> inputs) const override {
    const Tensor ours = tegula::screlu(accumulator(inputs[0]));
    const Tensor theirs = tegula::screlu(accumulator(inputs[1]));
    const Tensor scores = output(tegula::concat({ours, theirs}, {.axis = 1}));
    return {tegula::sigmoid(tegula::select_bucket(scores, inputs[2], buckets))};
  }
};

struct Piece {
  bool is_ours;
  int kind;
  int square;

  std::int32_t feature() const { return ((is_ours ? 0 : kinds) + kind) * squares + square; }
  /// As the other side sees it.
  Piece flipped() const { return {!is_ours, kind, square ^ 56}; }
  /// In pawns, for the side to move. A piece gains by advancing, and by standing near the centre.
  double worth() const {
    constexpr std::array<double, kinds> material{1, 3, 3, 5, 9, 0};
    const int rank = (is_ours ? square : flipped().square) / 8;
    const double value = material[kind] + 0.1 * rank - 0.1 * std::abs(square % 8 - 3.5);
    return is_ours ? value : -value;
  }
};

/// The network's three inputs for random positions, and then the chances that it should give.
std::vector<Tensor> make_batch(Index size, std::mt19937& chance) {
  const auto draw = [&chance](int count) { return static_cast<int>(chance() % count); };
  std::vector<std::int32_t> ours(size * most_pieces, -1);
  std::vector<std::int32_t> theirs = ours;
  std::vector<std::int32_t> bucket(size);
  std::vector<float> wins(size);
  for (Index sample = 0; sample < size; ++sample) {
    const int pieces = 2 + draw(most_pieces - 1);
    double lead = 0;
    for (int i = 0; i < pieces; ++i) {
      const Piece piece{i % 2 == 0, draw(kinds), draw(squares)};
      ours[sample * most_pieces + i] = piece.feature();
      theirs[sample * most_pieces + i] = piece.flipped().feature();
      lead += piece.worth();
    }
    bucket[sample] = static_cast<std::int32_t>((pieces - 1) * buckets / most_pieces);
    // The emptier the board, the more a lead counts.
    wins[sample] = static_cast<float>(1 / (1 + std::exp(-lead / (3 + pieces / 4.0))));
  }
  return {tegula::from_vector(ours, {size, most_pieces}),
          tegula::from_vector(theirs, {size, most_pieces}), tegula::from_vector(bucket, {size}),
          tegula::from_vector(wins, {size, 1})};
}

Tensor squared_error(const nn::Model& processor, const std::vector<Tensor>& batch) {
  return tegula::mse_loss(processor.forward({batch[0], batch[1], batch[2]})[0], batch[3]);
}

void train() {
  constexpr Index steps = 300;
  constexpr Index batch_size = 1024;
  const Network network;
  network.initialize(1);
  nn::Trainer trainer(network, squared_error, nn::adamw({.lr = 3e-3, .bullet = true}),
                      {.schedule = nn::cosine_schedule(steps, {.end_factor = 0.1})});
  std::mt19937 chance(1);
  for (Index step = 1; step <= steps; ++step) {
    const Tensor loss = trainer.step(make_batch(batch_size, chance));
    if (step % 50 == 0) tegula::print("step", step, "loss", loss);
  }
  trainer.wait();

  const std::vector<Tensor> unseen = make_batch(4096, chance);
  const Tensor missed = squared_error(nn::reify(network), unseen) / tegula::var(unseen[3]);
  std::cout << "on new positions it explains " << std::floor(100 * (1 - missed.item<float>()))
            << "% of the variance\n";
}

}  // namespace

int main(int argc, char** argv) { return tegula::run(argc, argv, train); }
