// The far end of `record --target`. Only another warptape runs it.
#include <memory>

#include "cli/command.h"
#include "formats/error.h"
#include "recorder/target/runner/session.h"

namespace warptape::cli {

Command AddRunner(CLI::App& app) {
  auto root = std::make_shared<std::string>();
  // An empty group hides it from the help.
  CLI::App* options = app.add_subcommand("runner")->group("");
  options->add_option("folder", *root)->required();
  return {.options = options, .run = [root]() -> int {
#ifdef __linux__
            return target::ServeHost(*root) ? 0 : kExitTrouble;
#else
            throw Error(ErrorKind::kUsage, "only Linux can be a target");
#endif
          }};
}

}  // namespace warptape::cli
