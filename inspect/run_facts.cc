#include "inspect/run_facts.h"

#include "inspect/text.h"

namespace warptape {

std::string CommandLine(schema::Run::Reader run) {
  std::string line;
  for (const auto word : run.getArguments()) {
    line += (line.empty() ? "" : " ") + ShellWord(AsText(AsBytes(word)));
  }
  return line;
}

std::string GpuOf(schema::Context::Reader context) {
  return fmt::format("{} (sm_{})", AsText(context.getGpu()), context.getArchitecture());
}

std::string DriverOf(schema::Context::Reader context) {
  return fmt::format("{}.{}", context.getDriverVersion() / 1000,
                     context.getDriverVersion() % 1000 / 10);
}

std::string ImageOf(schema::Module::Reader module) {
  return fmt::format("{} for sm_{}",
                     module.getKind() == schema::Module::Kind::PTX ? "PTX" : "machine code",
                     module.getArchitecture());
}

std::string EndingOf(schema::Ending::Reader ending) {
  if (ending.isExitStatus()) return fmt::format("exit status {}", ending.getExitStatus());
  if (ending.isSignal()) return fmt::format("signal {}", ending.getSignal());
  return ending.isHang() ? "a hang" : "an ending that was not seen";
}

}  // namespace warptape
