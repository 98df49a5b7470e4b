#pragma once

#include <iostream>

#include <tegula/tegula.hpp>

#include "base/sizes.hpp"
#include "sim/planner.hpp"
#include "tests/docs/entries.hpp"

// For each page with fragments of C++, the names that they take for granted.

namespace docs {

using namespace tegula;

struct WithoutSession {
  void finish() {}
};

struct InSession {
  void finish() { session.finish(); }
  Session session;
};

struct WithImages : InSession {
  Tensor images = uniform({256, 784}, {.dtype = DType::float32});
  Tensor labels = arange(256) % 10;
};

struct attention_surroundings : InSession {
  Tensor x = normal({4, 128}), y, q = x, k = x, v = x;
  Tensor weight = ones({128}), bias = zeros({128}), allowed = eye(4) == 0;
};

struct checkpoints_surroundings : InSession {
  static Tensor improve(const Tensor& w, Index step) { return step % 100 == 0 ? w * 0.5 : w; }
};

struct developing_surroundings : WithoutSession {};

struct executables_surroundings : InSession {
  Tensor xs = normal({8, 4}), ys = normal({8}), x = ones({2});
  Executable encoder = compile_job("target('y', feed('x', [2]) * 2)"), decoder = encoder;
};

struct gradients_surroundings : WithoutSession {
  static void cube(OpCall& /*call*/) {}
};

struct importing_surroundings : InSession {
  Tensor x = ones({4, 2, 3}, {DType::float32}), labels = arange(4);
};

struct models_surroundings : WithImages {};
struct named_graphs_surroundings : WithImages {};
struct trainer_surroundings : WithImages {};

struct optimizers_surroundings : InSession {
  Index steps = 110;
  nn::Linear model{3, 1};
  Tensor x = ones({4, 3}, {DType::float32}), y = ones({4, 1}, {DType::float32});
};

struct planner_surroundings : WithoutSession {};

struct tracing_surroundings : InSession {
  Tensor a = ones({64, 64}), b = a;
};

}  // namespace docs
