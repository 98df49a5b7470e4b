#pragma once

#include <string>
#include <vector>

#include <tegula/tegula.hpp>

/// Where a check stands. Clang 14 has no `std::source_location`.
struct Place {
  Place(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : text(file + (':' + std::to_string(line))) {}
  std::string text;
};

/// Each reports a check that fails, and goes on.
void expect(bool holds, const Place& place = Place());
void expect(const tegula::Tensor& x, const std::vector<double>& elements,
            const Place& place = Place());

void use_elementwise();
void use_arrays();
void use_linear_algebra();
void use_gradients();
void use_network_ops();
void use_executables();
void use_named_graphs();
void use_models();
void use_layers();
void use_training();
void use_files();
/// Starts its own sessions.
void use_runtime();
