namespace tegula::nn {}
