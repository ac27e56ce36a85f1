// A tape's definitions in words.
#pragma once

#include <string>

#include "formats/record.h"

namespace warptape {

// Quoted for a shell.
[[nodiscard]] std::string CommandLine(schema::Run::Reader run);
// "NVIDIA H100 (sm_90)"
[[nodiscard]] std::string GpuOf(schema::Context::Reader context);
// "13.0"
[[nodiscard]] std::string DriverOf(schema::Context::Reader context);
// "machine code for sm_90"
[[nodiscard]] std::string ImageOf(schema::Module::Reader module);
// "exit status 0"
[[nodiscard]] std::string EndingOf(schema::Ending::Reader ending);

}  // namespace warptape
