// Replays launches of a tape that is still open, under cuda-gdb, and adds their halts to it.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "formats/tape.h"
#include "recorder/collector/halt_book.h"
#include "recorder/collector/held_replay.h"

namespace warptape::collector {

class Replays {
 public:
  // `path` holds all that `writer` has been given.
  Replays(HaltBook& book, TapeWriter& writer, const std::filesystem::path& path);

  [[nodiscard]] HaltBook& book() const { return book_; }
  [[nodiscard]] const Tape& tape() const { return tape_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] TapeWriter& writer() const { return writer_; }
  [[nodiscard]] const debugger::GdbProgram& gdb() const { return gdb_; }
  [[nodiscard]] bool interrupted() const { return gdb_.interrupted(); }

  // How many replays of that operation fit on its GPU with room to spare. At least 1.
  [[nodiscard]] std::size_t RoomFor(OperationId operation) const;
  // Throws where no launch at all can be replayed under cuda-gdb.
  void RequireMeans() const;
  // Safe to use from many threads. Throws why it cannot be replayed.
  [[nodiscard]] std::unique_ptr<HeldReplay> Start(OperationId operation) const;
  // Gives each launch's replay to `use`, in order, while the next ones start. Where one cannot be
  // started, or `use` throws, it is tried once more unless it was refused. Then `fail` gets the
  // reason.
  void ForEach(const std::vector<OperationId>& launches,
               const std::function<void(OperationId, HeldReplay&)>& use,
               const std::function<void(OperationId, const std::string&)>& fail) const;

  void Write(LateStop stop);

 private:
  [[nodiscard]] schema::Context::Reader ContextOf(OperationId operation) const;

  HaltBook& book_;
  TapeWriter& writer_;
  const std::filesystem::path path_;
  const Tape tape_{path_};
  debugger::GdbProgram gdb_;
};

// Each of these is in the file of its name.
void ReplayBreakpoints(Replays& replays);
void ReplayParents(Replays& replays);
// Adds the thread, the line and the address to a fault, or the lines to a crash.
void ExplainFatalStop(Replays& replays, LateStop& fatal);

// Does all of those that are called for, and writes the late stops, the fatal one last.
void FinishHalts(HaltBook& book, Keeper& keeper, const std::filesystem::path& path);

}  // namespace warptape::collector
