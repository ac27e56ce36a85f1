// The options that say how strictly to compare.
#pragma once

#include <optional>
#include <string>

#include "cli/options.h"
#include "formats/path.h"
#include "inspect/diff/rules.h"

namespace warptape::cli {

class RuleOptions {
 public:
  void Declare(Options options) {
    options.Tolerance(tolerance_);
    options.Add("--plan FILE", plan_, "A TOML file with rules for each kernel or buffer");
  }

  [[nodiscard]] Rules Load() const {
    Rules rules = plan_ ? Rules::Load(PathOf(*plan_)) : Rules();
    if (tolerance_.atol) rules.everywhere.atol = tolerance_.atol;
    if (tolerance_.rtol) rules.everywhere.rtol = tolerance_.rtol;
    if (tolerance_.ulps) rules.everywhere.ulps = tolerance_.ulps;
    return rules;
  }

 private:
  Rule tolerance_;
  std::optional<std::string> plan_;
};

}  // namespace warptape::cli
