// What the host and the runner say to each other. Both are the same build, so there are no
// versions. A connection can drop after any message, so each is safe to send again.
//
//   host                          runner
//   Open                       →  Opened
//   Offer, Content...          →  Wanted, Stored       until the run has started
//   CheckLibraries             →  Lacking
//   Job or Array               →  Opened
//   Attach, Input..., Raise... →  Piece..., Consumed..., Ended
//   HeldChunks...              ←  Chunks..., and then Reuse in place of a Piece
//   Release                    →  Released
//
// Failure may come in place of any answer.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/error.h"
#include "formats/fingerprint.h"

namespace warptape::target {

// The files that a run sends back: these two, and those in these two folders.
inline constexpr std::string_view kOutputFile = "stdout";
inline constexpr std::string_view kErrorsFile = "stderr";
inline constexpr std::string_view kTapesFolder = "tapes/";
// Each is named by its position in `Job::results`.
inline constexpr std::string_view kResultsFolder = "results/";

struct FileEntry {
  // Relative, with forward slashes.
  std::string name;
  std::uint64_t size = 0;
  Fingerprint fingerprint;
  bool executable = false;
};

// An id becomes the name of a folder on both sides.
inline void CheckRunId(std::string_view run) {
  if (run.empty() || run.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    throw Error(ErrorKind::kUsage, "'{}' is not the id of a run", run);
  }
}

struct Open {
  std::string run;
  // The work folder that outlasts the run, or empty.
  std::string workspace;
  // The runs whose ids start with one of these will never be collected, and are to end and go.
  std::vector<std::string> abandoned;
};

struct Opened {
  bool started = false;
};

enum class Area : std::uint8_t { kProgram, kLibraries, kWork };

struct Offer {
  Area area{};
  std::vector<FileEntry> files;
};

struct Wanted {
  std::vector<std::size_t> positions;
};

// Its payload is the next part of the wanted files.
struct Content {};
struct Stored {};

struct CheckLibraries {
  Area area{};
  std::string program;
  std::vector<std::string> environment;
};

// Those that the target has only from an upload, if at all.
struct Lacking {
  std::vector<std::string> libraries;
};

struct SlurmRequest {
  // Otherwise the job runs where the runner does.
  bool used = false;
  std::uint64_t ranks = 1;
  // For each rank.
  std::uint64_t gpus = 1;
  // More options for these two commands.
  std::vector<std::string> sbatch;
  std::vector<std::string> srun;
};

// It builds, and then records `program` or runs `command`. Each of the three may be absent.
struct Job {
  // The file name of `record -o`.
  std::string tape;
  std::vector<std::string> recording_options;
  std::vector<std::string> environment;
  // Relative to the work folder, where anything was sent there, or else to the login's folder.
  std::string folder;
  std::vector<std::string> program;
  // The program is the file of that name that was offered.
  bool uploaded = false;
  // A shell command to run first, or empty.
  std::string build;
  // Files to send back, relative to the program's folder.
  std::vector<std::string> results;
  // The CUDA toolkit's folder, or empty.
  std::string cuda;
  // The arguments of any other warptape command.
  std::vector<std::string> command;
  // In seconds, for the build and for the program. Zero is no limit.
  double time_limit = 0;
  // The run that filled the workspace. The job fails if another has done so since.
  std::string synchronised_by;
  // A process on the target, or 0. Without it nobody can collect the run, which is then killed.
  int ends_with = 0;
  // Whether to keep the program, and `build_files` of its folder, as a kept_build.h.
  bool keeps_build = false;
  std::vector<std::string> build_files;
  SlurmRequest slurm;
};

// Jobs for Slurm, in this run's workspace. Each becomes a run of its own, and this one ends.
struct Array {
  std::vector<std::string> runs;
  std::vector<Job> jobs;
};

struct Attach {
  // How much of each file the host has.
  std::map<std::string, std::uint64_t> sizes;
  // Whether it has chunks from earlier tapes, so that it is worth asking.
  bool has_chunks = false;
};

// Names a chunk's frame exactly, so that the host's copy gives the very same tape.
struct ChunkKey {
  std::uint64_t low;
  std::uint64_t checksum;
};

// Its payload is the keys of the next chunks in a tape.
struct Chunks {
  std::string name;
};

// Its payload has a byte for each key of the oldest unanswered Chunks: 1 if the host has it.
struct HeldChunks {};

// The next part of a tape is the next `count` of its chunks that the host said it has.
struct Reuse {
  std::string name;
  std::uint64_t count = 0;
  // As in Piece.
  std::uint64_t remaining = 0;
};

// Its payload is a block of standard input. Blocks are numbered from 0.
struct Input {
  std::uint64_t block = 0;
};

struct Consumed {
  std::uint64_t block = 0;
};

// Things that happen at most once in a run.
enum class Flag : std::uint8_t {
  kInputEnded,
  kOutputClosed,
  kErrorsClosed,
  kInterrupt,
  kTerminate,
  kKill,
};

struct Raise {
  Flag flag{};
};

// Its payload is the next part of a file.
struct Piece {
  std::string name;
  // Once the program has ended: how many bytes of all files are still to come after these.
  std::uint64_t remaining = 0;
};

// Anything but the first has a trouble that says it in words.
enum class Fate : std::uint8_t { kRanItsCourse, kTimedOut, kCancelled, kPreempted };

struct Outcome {
  int status = 0;
  Fate fate = Fate::kRanItsCourse;
  // What was asked for and could not be done.
  std::vector<std::string> troubles;
  // These two are no part of the message: where the host has put the tapes, and whether the run's
  // folder may still be on the target.
  std::vector<std::string> tapes;
  bool remains = false;
};

struct Ended {
  Outcome outcome;
  // The tapes and the results.
  std::vector<FileEntry> files;
};

// The host has verified and stored everything, and the run's folder may go.
struct Release {};
struct Released {};

struct Failure {
  std::string text;
};

using Message = std::variant<Open, Opened, Offer, Wanted, Content, Stored, CheckLibraries, Lacking,
                             Job, Array, Attach, Chunks, HeldChunks, Reuse, Input, Consumed, Raise,
                             Piece, Ended, Release, Released, Failure>;

}  // namespace warptape::target
