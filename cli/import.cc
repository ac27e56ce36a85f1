#include "cli/disassembler.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/source_folders.h"
#include "formats/dump_import.h"
#include "formats/whole_file.h"
#include "inspect/array_files.h"

namespace warptape::cli {
namespace {

struct ImportRequest {
  std::string input;
  std::string output;
  std::vector<std::string> source_folders;
  bool force = false;
};

// Names the files that are most often given in a dump's place.
void RefuseUnlessNpy(const File& file) {
  Bytes start(std::min<std::uint64_t>(file.size(), 8));
  file.Read(0, start);
  if (AsText(start).starts_with("\x93NUMPY")) return;
  for (const auto& [magic, tool] :
       {std::pair("\x1f\x8b", "gunzip"), {"\3757zXZ", "unxz"}, {"\x28\xb5\x2f\xfd", "unzstd"}}) {
    if (!AsText(start).starts_with(magic)) continue;
    throw Error(ErrorKind::kNotOurs, "{} is compressed. Unpack it first, with {}.", file.name(),
                tool);
  }
  if (Elf::Recognises(start)) {
    throw Error(ErrorKind::kNotOurs,
                "{} is a program, a cubin or the host's core file. The GPU's own dump is the one "
                "that CUDA_COREDUMP_FILE names, or ends in .nvcudmp.",
                file.name());
  }
  throw Error(ErrorKind::kNotOurs, "{} is neither a CUDA core dump nor a .npy file", file.name());
}

int RunImport(const ImportRequest& request) {
  const SourceFolders sources(request.source_folders);
  const std::filesystem::path input = PathOf(request.input);
  const std::filesystem::path output = PathOf(request.output);
  if (const File file = File::Open(input); !CoreDump::Recognises(file)) {
    RefuseUnlessNpy(file);
    ImportArray(OpenNpy(input), output, Overwrite{request.force});
    return 0;
  }
  WriteWhole(output, Overwrite{request.force}, [&](File tape) {
    ImportDump(CoreDump(input), std::move(tape),
               {.disassembler = LocalDisassembler(),
                .read_source = ReadUnchangedSource,
                .early_modules = 1});
  });
  sources.AddTo(output);
  return 0;
}

}  // namespace

Run Import(Options options) {
  const auto request = std::make_shared<ImportRequest>();
  options.Required("FILE", request->input, "A CUDA core dump or a .npy file");
  options.Required("-o,--output TAPE", request->output, "The tape to write");
  options.Add("--source-dir FOLDER", request->source_folders, kSourceDirHelp);
  options.Force(request->force);
  return [request] { return RunImport(*request); };
}

}  // namespace warptape::cli
