// Tidies up after this process if it is killed, when no destructor runs.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "recorder/descriptor.h"

namespace warptape {

class Janitor {
 public:
  // A shell waits, and runs `script` if this process ends before this is destroyed. `words` are
  // its $1, $2 and so on.
  Janitor(std::string_view script, const std::vector<std::string>& words);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

 private:
  Descriptor lifeline_;
  pid_t shell_ = 0;
};

}  // namespace warptape
