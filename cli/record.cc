#include "cli/command.h"

namespace warptape::cli {

Command AddRecord(CLI::App& app) {
  return {.options = app.add_subcommand("record"), .run = [] { return kExitTrouble; }};
}

}  // namespace warptape::cli
