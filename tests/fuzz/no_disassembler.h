// In place of cli/disassembler.cc, since a fuzzer starts no program. For one file of a target.
#pragma once

#include "cli/disassembler.h"

// NOLINTNEXTLINE(misc-definitions-in-headers)
warptape::Disassembler warptape::cli::LocalDisassembler() { return {}; }
