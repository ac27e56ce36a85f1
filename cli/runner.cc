#include "cli/command.h"

namespace warptape::cli {

Command AddRunner(CLI::App& app) {
  return {.options = app.add_subcommand("runner"), .run = [] { return kExitTrouble; }};
}

}  // namespace warptape::cli
