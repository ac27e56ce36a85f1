// What a recording is asked for, and what came of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "formats/file.h"
#include "formats/tape_index.h"
#include "recorder/choices.h"

namespace warptape::collector {

struct Options {
  Choices choices;
  std::filesystem::path output;
  Overwrite overwrite = Overwrite::kNo;
  std::vector<std::string> program;
  std::vector<std::string> environment;  // NAME=value, added to ours.
  std::filesystem::path agent;
};

struct TapeOutcome {
  std::filesystem::path path;
  Counts counts;
  std::uint64_t size = 0;
  std::size_t gaps = 0;
};

struct Outcome {
  int status = 0;  // The program's, as a shell gives it.
  std::vector<TapeOutcome> tapes;
  // What was asked for and is missing.
  std::vector<std::string> problems;
};

}  // namespace warptape::collector
