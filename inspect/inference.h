// Guesses the type of memory that nothing declares: a library's buffer, or a slab of tensors.
//
// The guess leans to integers, since a wrong "float" would let a tolerance hide a difference,
// while a wrong "integer" only reports one.
#pragma once

#include <string_view>

#include "inspect/scalar.h"

namespace warptape {

// `sample` starts at a multiple of 8 in its buffer, and has zeros wherever it is not to be judged.
// The name of a kernel that uses it settles what the bytes leave open.
[[nodiscard]] Scalar InferScalar(ByteView sample, std::string_view kernel);

}  // namespace warptape
