// Short forms of C++ names, which templates can make kilobytes long.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace warptape {

// At most `most` bytes of a name, or of a sentence that holds one. The innermost template arguments
// go first, so the function and its parameters stay: "void sort<Pair<…>, 4>(float*)".
[[nodiscard]] std::string Abridged(std::string_view text, std::size_t most = 160);

}  // namespace warptape
