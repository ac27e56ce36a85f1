#pragma once

#include <cstdio>

namespace warptape::cli {

// Answers an editor until it disconnects or its input ends. Throws where that is not the protocol.
void ServeDap(std::FILE* in, std::FILE* out);

}  // namespace warptape::cli
