#include "cli/record_remote.h"

namespace warptape::cli {

void AddRemoteOptions(CLI::App& record, RemoteOptions& options) {
  record.add_option("--target", options.target, "The SSH host that runs the program");
}

int RecordRemotely(const RemoteOptions& options, const RecordRequest& /*request*/) {
  throw Error(ErrorKind::kUsage, "this build cannot reach {}", options.target);
}

}  // namespace warptape::cli
