#pragma once

// Everything that a program needs.

#include <tegula/checkpoint.hpp>
#include <tegula/command_buffer.hpp>
#include <tegula/control.hpp>
#include <tegula/creation.hpp>
#include <tegula/cumulative.hpp>
#include <tegula/device.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/enums.hpp>
#include <tegula/error.hpp>
#include <tegula/executable.hpp>
#include <tegula/files.hpp>
#include <tegula/gradients.hpp>
#include <tegula/indexing.hpp>
#include <tegula/linalg.hpp>
#include <tegula/local.hpp>
#include <tegula/losses.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/named_graph.hpp>
#include <tegula/object.hpp>
#include <tegula/options.hpp>
#include <tegula/orthogonal.hpp>
#include <tegula/policies.hpp>
#include <tegula/print.hpp>
#include <tegula/products.hpp>
#include <tegula/profile.hpp>
#include <tegula/reductions.hpp>
#include <tegula/scalar.hpp>
#include <tegula/session.hpp>
#include <tegula/shape.hpp>
#include <tegula/sorting.hpp>
#include <tegula/tensor.hpp>
#include <tegula/user_op.hpp>
#include <tegula/variable.hpp>
