#include "cli/options.h"
#include "cli/print.h"
#include "inspect/array_files.h"

namespace warptape::cli {
namespace {

struct Request {
  std::string tape;
  std::optional<std::int64_t> stop;
  ArrayRequest elements;
  std::string output;
  bool force = false;
};

int RunExport(Request request) {
  const Tape tape(PathOf(request.tape));
  if (!request.stop)
    throw Error(ErrorKind::kUsage, "--stop is required; 'warptape list' shows them");
  const StopView stop = tape.At(StopNumbered(tape, *request.stop));
  Array array = SelectArray(tape, stop, request.elements);
  // A guess is good enough to look at, but not to compute with.
  const bool untyped = array.inferred;
  if (untyped) {
    request.elements.type = "u8";
    array = SelectArray(tape, stop, request.elements);
  }
  const std::filesystem::path output = PathOf(request.output);
  ExportArray(array, output, Overwrite{request.force});
  if (untyped)
    Note(fmt::format("{} has no known type, so it went as bytes. See --as.", array.name));
  if (output.extension() == ".npy" && WidensInNpy(array.type)) {
    Note(fmt::format("NumPy has no {}, so the same values went as f32", array.type.name));
  }
  return 0;
}

}  // namespace

Run Export(Options options) {
  const auto request = std::make_shared<Request>();
  options.Required("TAPE", request->tape, "A .wtape file");
  options.Required("BUFFER", request->elements.buffer, kBufferHelp);
  options.Stop(request->stop);
  options.Elements(request->elements);
  options.Required("-o,--output", request->output, "A .npy file; any other name gets raw bytes");
  options.Force(request->force);
  return [request] { return RunExport(*request); };
}

}  // namespace warptape::cli
