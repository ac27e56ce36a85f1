// The Unix socket between the agent and the collector. Its name is abstract, so no file is left
// behind; since any user can reach such a name, each end checks who the other is.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "recorder/descriptor.h"

namespace warptape {

struct Peer {
  Descriptor socket;
  pid_t process = 0;
};

[[nodiscard]] Descriptor Listen(std::string_view name);
// Both give an empty socket where there is no other end, or it is another user's.
[[nodiscard]] Peer Accept(const Descriptor& listener);
[[nodiscard]] Peer Connect(std::string_view name);

}  // namespace warptape
