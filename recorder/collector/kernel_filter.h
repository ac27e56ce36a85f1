// `--kernel-name`: a function's name without its namespace, template arguments and parameters,
// or "regex:" and a POSIX extended pattern that some part of that name matches.
#pragma once

#include <regex.h>

#include <memory>
#include <string>
#include <string_view>

namespace warptape::collector {

class KernelFilter {
 public:
  // An empty text matches all. Throws for a pattern that does not parse.
  explicit KernelFilter(std::string text);

  [[nodiscard]] bool Matches(std::string_view demangled) const;

 private:
  std::string text_;
  std::shared_ptr<regex_t> pattern_;
};

}  // namespace warptape::collector
