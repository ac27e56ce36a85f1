// A tape at level `full` holds every chunk that it names, unless a gap says otherwise.
#pragma once

#include <string_view>

namespace warptape {

// How that gap's reason starts. Chunks may be absent from its operation on.
inline constexpr std::string_view kMissingBytes = "some stops have only fingerprints";

}  // namespace warptape
