// Turns what the debugger saw into a stop, along with the memory and the code that go with it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "formats/code_writer.h"
#include "recorder/collector/halt_memory.h"
#include "recorder/collector/variable_places.h"
#include "recorder/debugger/sighting.h"

namespace warptape::collector {

class HaltWriter {
 public:
  HaltWriter(TapeWriter& writer, CodeWriter& code) : writer_(writer), code_(code) {}

  // Stores all that the stop refers to. `kernel` is empty where its operation is no launch.
  void Describe(debugger::Sighting sighting, schema::Kernel::Reader kernel,
                schema::Stop::Builder stop);
  void AddMemory(const Snapshot& memory, const DeviceState& before, schema::Stop::Builder stop);

  // Each reason counts once. A problem is a gap that `record` also reports.
  void AddGap(const std::string& reason,
              schema::Gap::Subject subject = schema::Gap::Subject::BREAKPOINT);
  void AddProblem(const std::string& reason,
                  schema::Gap::Subject subject = schema::Gap::Subject::BREAKPOINT);
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

 private:
  void MarkDoubts(debugger::Sighting& sighting, const CodeMap& map);
  void AddThread(const debugger::Thread& thread, schema::Thread::Builder out);
  void AddEveryThread(const std::filesystem::path& core, schema::Halt::Builder halt);
  std::uint32_t DefineHostStack(const debugger::Stack& stack, bool with_source);

  TapeWriter& writer_;
  CodeWriter& code_;
  std::map<const CodeMap*, VariablePlaces> places_;
  std::set<std::string> gaps_;
  std::vector<std::string> problems_;
  // The agent numbers its own from 1.
  std::uint32_t next_host_stack_ = std::uint32_t{1} << 31;
};

}  // namespace warptape::collector
