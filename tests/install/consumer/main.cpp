#include <iostream>

#include <tegula/tegula.hpp>

int main(int argc, char** argv) {
  return tegula::run(argc, argv, [] {
    const auto a = tegula::from_vector<double>({1, 2, 3, 4}, {2, 2});
    for (const double element : tegula::matmul(a, a).to_vector<double>()) {
      std::cout << element << ' ';
    }
  });
}
