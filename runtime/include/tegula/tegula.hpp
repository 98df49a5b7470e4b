#pragma once

// Everything that a program needs.

#include <tegula/enums.hpp>
#include <tegula/error.hpp>
#include <tegula/options.hpp>
#include <tegula/scalar.hpp>
#include <tegula/session.hpp>
#include <tegula/shape.hpp>
#include <tegula/tensor.hpp>
