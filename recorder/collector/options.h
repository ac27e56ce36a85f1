// What a recording is asked for, and what came of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/device_state.h"
#include "formats/file.h"
#include "formats/tape_index.h"
#include "recorder/choices.h"
#include "recorder/collector/cost_meter.h"
#include "recorder/debugger/sighting.h"
#include "recorder/process.h"

namespace warptape::collector {

// Says where a launch wrote a NaN, if it did, given the state before it and a way to read chunks.
using NanTest = std::function<std::optional<std::string>(
    schema::Kernel::Reader, schema::Launch::Reader, const DeviceState&, schema::Stop::Reader,
    const std::function<bool(const Fingerprint&, Bytes&)>&)>;

// Replays a tape's launch under compute-sanitizer, for at most so many seconds. Each finding has
// one thread.
using Sanitizer = std::function<std::vector<debugger::Sighting>(
    const std::filesystem::path&, OperationId, const Environment&, double seconds)>;

struct Options {
  Choices choices;
  std::filesystem::path output;
  bool output_is_pattern = false;  // Whether %r, %p and %h in its name mean anything.
  Overwrite overwrite = Overwrite::kNo;
  std::vector<std::string> program;
  std::vector<std::string> environment;  // NAME=value, added to ours.
  std::vector<std::string> relayed_to;   // See OutputTail.
  std::filesystem::path agent;
  // Chunks to leave out, as the tape's reader has them from elsewhere.
  std::vector<Fingerprint> known_chunks;

  // These are called on the recording's threads.
  std::function<NanTest()> new_nan_test;                               // One for each process.
  std::function<void(const Cost&, std::uint64_t size_limit)> on_cost;  // At most once.
  std::function<void(std::uint64_t size_limit)> on_size_limit;         // Likewise.
  // Without it, faults and nested launches get no replay, as where the program is one itself.
  Sanitizer sanitize;
};

// Why the recorder ended the program.
struct Finding {
  enum class Kind : std::uint8_t { kNan, kHang };
  Kind kind{};
  std::string text;
};

struct TapeOutcome {
  std::filesystem::path path;
  Counts counts;
  std::uint64_t size = 0;
  std::size_t gaps = 0;
  std::optional<Finding> finding;
  bool has_fatal_stop = false;
};

struct Outcome {
  int status = 0;  // The program's, as a shell gives it.
  std::vector<TapeOutcome> tapes;
  // What was asked for and is missing.
  std::vector<std::string> problems;
};

}  // namespace warptape::collector
