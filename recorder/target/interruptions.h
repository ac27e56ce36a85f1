// Counts the user's attempts to stop us, with SIGINT or SIGTERM, in place of dying of them.
#pragma once

#include <optional>

#include "recorder/target/messages.h"

namespace warptape::target {

// Only one may exist at a time.
class Interruptions {
 public:
  Interruptions();
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions();

  // The first signal's number, or 0.
  [[nodiscard]] int signal() const;
  // The first signal is passed on to the program, and the second kills it.
  [[nodiscard]] std::optional<Flag> flag() const;
  // The third gives up waiting for the tape.
  [[nodiscard]] bool gave_up() const;
};

}  // namespace warptape::target
