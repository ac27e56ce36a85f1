#include "cli/options.h"
#include "cli/print.h"
#include "inspect/array_files.h"

namespace warptape::cli {

Run Import(Options options) {
  struct Request {
    std::string input;
    std::string output;
    bool force = false;
  };
  const auto request = std::make_shared<Request>();
  options.Required("FILE", request->input, "A .npy file");
  options.Required("-o,--output", request->output, "The tape to write");
  options.Force(request->force);
  return [request] {
    ImportArray(OpenNpy(PathOf(request->input)), PathOf(request->output),
                Overwrite{request->force});
    return 0;
  };
}

}  // namespace warptape::cli
