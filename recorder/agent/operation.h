// Records one piece of GPU work: what must be swept before it, the report, and its own sweep.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "recorder/agent/agent.h"
#include "recorder/agent/hook.h"
#include "recorder/agent/session.h"
#include "recorder/agent/turn.h"

namespace warptape::agent {

// Starts `report` as an operation of this thread on `stream`.
schema::Operation::Builder BeginOperation(Report& report, const Stream& stream);
// Makes the program's call, and reports the operation. It gets a stop if it is `chosen`.
void Perform(Call& call, Stream& stream, Report& report, bool chosen);

// For work other than a launch. `describe` fills in the operation.
template <typename Function>
void RecordOperation(Call& call, CUstream handle, const Function& describe) {
  Session& session = Agent::Get().Start();
  Stream* stream = session.FindStream(call.Resolve(handle));
  if (stream == nullptr) return;
  Report report;
  describe(BeginOperation(report, *stream));
  Perform(call, *stream, report, session.selection.takes_all());
}

// Records work whose parts the agent cannot see, with a gap that says so.
void RecordOpaque(Call& call, CUstream handle);

// Under `--scope reachable`, sweeps everything. For the moments when the program looks at results.
void SweepAtSynchronisation(Stream& stream);

// Sweeps everything, and makes a stop that calls the changes the host's.
void SweepHostWrites(Turn& turn);

// The steps of Perform, for a graph, which puts its sweeps between its own nodes.
// For a launch, `watched` says whether it has a breakpoint. Returns the reach as it then stands.
std::vector<Buffer*> SweepBefore(Turn& turn,
                                 const std::function<std::vector<Buffer*>()>& find_reach,
                                 std::optional<bool> watched);
[[nodiscard]] std::optional<SweepArguments> PlanHostWrites(Stream& stream,
                                                           std::span<Buffer* const> reach);
[[nodiscard]] SweepArguments PlanStop(Context& context, schema::Operation::Reader operation,
                                      std::span<Buffer* const> reach, bool everything);
void SkipSweep(Stream& stream);
void ReportRefusal(Context& context, std::uint64_t sweep, CUresult error);

}  // namespace warptape::agent
