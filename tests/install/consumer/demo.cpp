// The demo job, as a program of somebody else's.

#include <tegula/tegula.hpp>

int main(int argc, char** argv) {
  using namespace tegula;
  return run(argc, argv, [] {
    const Tensor images = load("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz");
    const Tensor x = astype(reshape(images, {-1, 784}), DType::float64) / 255;
    const Tensor c = x - mean(x, {.axis = 0});
    const Tensor cov = matmul(c.T(), c) / (x.shape(0) - 1);
    Tensor v = ones({784, 1});
    for (int i = 0; i < 60; ++i) {
      v = matmul(cov, v);
      v = v / sqrt(sum(v * v));
    }
    print("largest variance", sum(v * matmul(cov, v)));
  });
}
