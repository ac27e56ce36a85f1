#include <algorithm>
#include <array>

#include "cli/damage.h"
#include "cli/export_reproducer.h"
#include "cli/export_trace.h"
#include "cli/options.h"
#include "cli/print.h"
#include "formats/whole_file.h"
#include "inspect/array_export.h"
#include "inspect/code_files.h"

namespace warptape::cli {
namespace {

enum class Format : std::uint8_t { kNpy, kRaw, kCsv, kCubin, kPtx, kTrace };

struct FormatName {
  std::string_view name;
  std::string_view extension;
  Format format;
};

constexpr std::array<FormatName, 7> kFormats{{{"npy", ".npy", Format::kNpy},
                                              {"raw", ".bin", Format::kRaw},
                                              {"csv", ".csv", Format::kCsv},
                                              {"cubin", ".cubin", Format::kCubin},
                                              {"ptx", ".ptx", Format::kPtx},
                                              {"trace", ".json", Format::kTrace},
                                              {"perfetto", ".pftrace", Format::kTrace}}};

struct ExportRequest {
  std::string tape;
  std::optional<std::string> buffer;
  std::optional<std::int64_t> stop;
  std::optional<std::string> kernel;
  ArrayRequest elements;
  std::optional<std::string> format;
  std::string output;
  bool reproducer = false;
  bool force = false;
};

Format FormatOf(const ExportRequest& request) {
  std::string extension = PathOf(request.output).extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const FormatName& each : kFormats) {
    if (request.format ? *request.format == each.name : extension == each.extension) {
      return each.format;
    }
  }
  if (!request.format) return Format::kRaw;
  throw Error(ErrorKind::kUsage, "'{}' is not a format. Use npy, raw, csv, cubin, ptx or trace.",
              *request.format);
}

// An option that is ignored would let the user think that it had worked.
void RefuseStrayOptions(const ExportRequest& request, Format format) {
  const ArrayRequest& elements = request.elements;
  const bool code = format == Format::kCubin || format == Format::kPtx;
  if ((code || format == Format::kTrace) && (request.buffer || elements.type || elements.count ||
                                             elements.offset != 0 || !elements.shape.empty())) {
    throw Error(ErrorKind::kUsage, "{} would hold {}. A buffer goes as npy, csv or raw.",
                request.output, code ? "a module's code" : "a trace");
  }
  if (request.kernel && !code) {
    throw Error(ErrorKind::kUsage, "--kernel-name chooses the module for a .cubin or .ptx file");
  }
  if (request.stop && format == Format::kTrace) {
    throw Error(ErrorKind::kUsage, "a trace covers the whole tape, so it takes no --stop");
  }
}

void ExportBuffer(const Tape& tape, ExportRequest request, Format format) {
  if (!request.buffer) {
    throw Error(ErrorKind::kUsage,
                "name a BUFFER, or an output that needs none: .json for a trace, .cubin or .ptx");
  }
  if (!request.stop) {
    throw Error(ErrorKind::kUsage, "--stop is required; 'warptape list' shows them");
  }
  request.elements.buffer = *request.buffer;
  const StopView stop = tape.At(StopNumbered(tape, *request.stop));
  Array array = SelectArray(tape, stop, request.elements);
  // A guess is good enough to look at, but not to compute with.
  const bool untyped = array.inferred;
  if (untyped) {
    request.elements.type = "u8";
    array = SelectArray(tape, stop, request.elements);
  }
  const auto write = format == Format::kNpy   ? ExportNpy
                     : format == Format::kCsv ? ExportCsv
                                              : ExportRaw;
  write(array, PathOf(request.output), Overwrite{request.force});
  if (untyped) {
    Note(fmt::format("{} has no known type, so it went as bytes. See --as.", array.name));
  }
  if (const auto narrow = WidenedInNpy(array.type); narrow && format == Format::kNpy) {
    Note(fmt::format("NumPy has no {}, so the same values went as f32", NameOf(*narrow)));
  }
}

void ExportCode(const Tape& tape, const ExportRequest& request, Format format) {
  std::optional<StopId> stop;
  if (request.stop) stop = StopNumbered(tape, *request.stop);
  const schema::Module::Reader module = ChooseModule(tape, stop, request.kernel);
  const Bytes code = format == Format::kPtx ? PtxOf(tape, module) : CubinOf(tape, module);
  WriteWhole(PathOf(request.output), Overwrite{request.force}, [&](File file) {
    file.Append(code);
    file.Close();
  });
}

void ExportLaunch(const ExportRequest& request) {
  const ArrayRequest& elements = request.elements;
  if (!request.stop || request.buffer || request.kernel || request.format || elements.type ||
      elements.count || elements.offset != 0 || !elements.shape.empty()) {
    throw Error(ErrorKind::kUsage,
                "--reproducer takes a launch's --stop and a folder, and nothing else");
  }
  const Tape tape(PathOf(request.tape));
  ExportReproducer(tape, StopNumbered(tape, *request.stop), PathOf(request.output),
                   Overwrite{request.force});
}

int RunExport(const ExportRequest& request) {
  if (request.reproducer) {
    ExportLaunch(request);
    return 0;
  }
  const Format format = FormatOf(request);
  RefuseStrayOptions(request, format);
  const Tape tape(PathOf(request.tape),
                  {.tell = NoteDamage, .end_at_damage = format == Format::kTrace});
  if (format == Format::kTrace) {
    ExportTrace(tape, PathOf(request.output), Overwrite{request.force});
  } else if (format == Format::kCubin || format == Format::kPtx) {
    ExportCode(tape, request, format);
  } else {
    ExportBuffer(tape, request, format);
  }
  return 0;
}

}  // namespace

Run Export(Options options) {
  const auto request = std::make_shared<ExportRequest>();
  options.Required("TAPE", request->tape, "A .wtape file");
  options.Add("BUFFER", request->buffer, kBufferHelp);
  options.Stop(request->stop);
  options.Elements(request->elements);
  options.Add("--kernel-name NAME", request->kernel, "For code: the module that holds this kernel");
  options.Required("-o,--output FILE", request->output,
                   "A buffer as .npy or .csv, code as .cubin or .ptx, or a Perfetto trace as "
                   ".json; any other name gets raw bytes");
  options.Add("--format FORMAT", request->format,
              "npy, raw, csv, cubin, ptx or trace, whatever the output is named");
  options.Flag("--reproducer", request->reproducer,
               "Write the launch as a CMake project that checks itself; -o is a folder");
  options.Force(request->force);
  return [request] { return RunExport(*request); };
}

}  // namespace warptape::cli
