# A plug-in for the Python package. Against an installed one:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH="$(python -c 'import tegula; print(tegula.cmake_prefix_path)')"
cmake_minimum_required(VERSION 3.25)
project(softplus CXX)

if(NOT TARGET tegula::tegula)
  find_package(tegula REQUIRED)
endif()
add_library(softplus MODULE softplus.cpp)
target_link_libraries(softplus PRIVATE tegula::tegula)
