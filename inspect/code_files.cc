#include "inspect/code_files.h"

#include <algorithm>
#include <map>
#include <set>

#include "inspect/arguments.h"
#include "inspect/signature.h"
#include "inspect/text.h"

namespace warptape {
namespace {

using Kernels = std::vector<schema::Kernel::Reader>;

schema::Kernel::Reader KernelAt(const Tape& tape, StopId id) {
  const StopView stop = tape.At(id);
  if (!stop.operation->isLaunch()) {
    throw Error(ErrorKind::kUsage, "stop {} ran no kernel: it is a {}", Number(id),
                Describe(tape.definitions(), *stop.operation));
  }
  return tape.definitions().kernel(stop.operation->getLaunch().getKernel());
}

Kernels KernelsNamed(const Tape& tape, const std::optional<std::string>& name) {
  Kernels found;
  std::vector<std::string> others;
  std::set<std::string> seen;
  for (const auto& [id, kernel] : tape.definitions().kernels) {
    const Signature signature(kernel);
    if (!name || name == signature.name || name == signature.short_name ||
        name == AsText(kernel.getMangledName())) {
      found.push_back(kernel);
    } else if (seen.insert(signature.short_name).second) {
      others.push_back(signature.short_name);
    }
  }
  if (!found.empty()) return found;
  if (others.empty()) throw Error(ErrorKind::kUsage, "{} has no kernels", tape.name());
  throw Error(ErrorKind::kUsage, "{} has no kernel '{}'; it has {}", tape.name(), *name,
              Listed(others));
}

Bytes ReadCode(const Tape& tape, schema::Blob::Reader blob) {
  if (blob.getSize() == 0) {
    throw Error(ErrorKind::kUsage, "{} holds no code: only --level full keeps it", tape.name());
  }
  Bytes bytes;
  if (const std::optional<Gap> gap = tape.Read(blob, bytes)) {
    throw Error(ErrorKind::kUsage, "{}", gap->reason);
  }
  return bytes;
}

// The driver takes PTX with a closing zero, which a text file must not have.
Bytes ReadPtx(const Tape& tape, schema::Blob::Reader blob) {
  Bytes text = ReadCode(tape, blob);
  text.erase(std::ranges::find(text, std::byte{}), text.end());
  return text;
}

}  // namespace

schema::Module::Reader ChooseModule(const Tape& tape, std::optional<StopId> stop,
                                    const std::optional<std::string>& kernel) {
  if (stop && kernel) throw Error(ErrorKind::kUsage, "give either --stop or --kernel-name");
  std::map<std::uint32_t, std::string> examples;
  for (const auto each : stop ? Kernels{KernelAt(tape, *stop)} : KernelsNamed(tape, kernel)) {
    if (!examples.contains(each.getModule())) examples[each.getModule()] = Signature(each).name;
  }
  if (examples.size() > 1) {
    std::vector<std::string> names;
    for (const auto& [module, name] : examples) names.push_back(name);
    throw Error(ErrorKind::kUsage,
                "{} could be meant, those of {}. Choose one with --stop or --kernel-name.",
                Counted(names.size(), "module"), Listed(names));
  }
  const auto& [id, name] = *examples.begin();
  const auto module = tape.definitions().modules.find(id);
  if (module == tape.definitions().modules.end()) {
    throw Error(ErrorKind::kUsage, "{} lacks the code of {}; 'warptape info' says why", tape.name(),
                name);
  }
  return module->second;
}

Bytes CubinOf(const Tape& tape, schema::Module::Reader module) {
  if (module.getKind() == schema::Module::Kind::PTX) {
    throw Error(ErrorKind::kUsage,
                "the driver compiled this module from PTX, so there is no cubin. Export it to a "
                ".ptx file.");
  }
  return ReadCode(tape, module.getImage());
}

Bytes PtxOf(const Tape& tape, schema::Module::Reader module) {
  if (module.getKind() == schema::Module::Kind::PTX) return ReadPtx(tape, module.getImage());
  for (const auto& [key, listing] : tape.definitions().listings) {
    if (key.first == module.getId() && listing.getPtx().getSize() != 0) {
      return ReadPtx(tape, listing.getPtx());
    }
  }
  throw Error(ErrorKind::kUsage, "{} holds no PTX for this module. Export it to a .cubin file.",
              tape.name());
}

}  // namespace warptape
