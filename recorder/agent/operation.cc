#include "recorder/agent/operation.h"

#include <algorithm>

#include "recorder/agent/reach.h"

namespace warptape::agent {
namespace {

std::vector<Region> RegionsOf(const Context& context, std::span<Buffer* const> reach,
                              bool only_foreign) {
  std::vector<Region> regions;
  for (const Buffer* buffer : reach) {
    if (buffer->region && buffer->context == &context && (buffer->foreign || !only_foreign)) {
      regions.push_back(*buffer->region);
    }
  }
  return regions;
}

// For a sweep that belongs to no call. It leaves a stop only if it finds a change.
SweepArguments ReportOptional(Context& context, Report& report, const SweepArguments& sweep) {
  report->getStep().setSweep(sweep.number);
  report->getStep().setOptional(true);
  context.session().link.Send(report);
  return sweep;
}

void RefreshShadows(Turn& turn) {
  for (const auto& [array, buffer] : turn.context().session().buffers.arrays()) {
    if (buffer.context == &turn.context()) RefreshShadow(turn, buffer);
  }
}

void BeginHostWrites(Report& report, const Stream& stream) {
  BeginOperation(report, stream).initCopy().initFrom().setKind(schema::Place::Kind::HOST);
}

void CatchUp(Turn& turn) {
  Context& context = turn.context();
  RefreshShadows(turn);
  Report report;
  BeginOperation(report, turn.stream()).setOpaque("earlier operations");
  report->getStep().setSpan(std::exchange(context.unswept, 0) +
                            std::exchange(context.partly_swept, 0));
  turn.Launch(ReportOptional(context, report, context.PlanFullSweep()));
}

}  // namespace

schema::Operation::Builder BeginOperation(Report& report, const Stream& stream) {
  protocol::Step::Builder step = report->initStep();
  step.setContext(stream.context->id());
  schema::Operation::Builder operation = step.initEvent().initOperation();
  operation.setStream(stream.id);
  operation.setThread(ThreadNumber());
  return operation;
}

void Perform(Call& call, Stream& stream, Report& report, bool chosen) {
  Context& context = *stream.context;
  Session& session = context.session();
  schema::Operation::Builder operation = report->getStep().getEvent().getOperation();
  CheckPlaces(session, operation);
  if (!chosen || !context.takes_turns()) {
    SkipSweep(stream);
    operation.setError(call());
    session.link.Send(report);
  } else {
    if (operation.isLaunch()) operation.setHostStack(session.host_stacks.Here());
    if (operation.isCopy() && operation.getCopy().getTo().getKind() == schema::Place::Kind::HOST) {
      SweepAtSynchronisation(stream);
    }
    Turn turn(stream);
    const auto find_reach = [&] { return ReachOf(session, operation); };
    std::optional<bool> watched;
    if (operation.isLaunch())
      watched = session.kernels.IsWatched(operation.getLaunch().getKernel());
    const std::vector<Buffer*> reach = SweepBefore(turn, find_reach, watched);
    const SweepArguments sweep = PlanStop(context, operation, reach, /*everything=*/false);
    std::vector<Buffer> arrays;
    for (const Buffer* buffer : reach) {
      if (buffer->shadow && buffer->context == &context) arrays.push_back(*buffer);
    }
    // Reported first, since a breakpoint may halt the process before the call returns.
    report->getStep().setSweep(sweep.number);
    session.link.Send(report);
    if (!call.Succeeds()) ReportRefusal(context, sweep.number, call());
    for (const Buffer& array : arrays) RefreshShadow(turn, array);
    turn.Launch(sweep);
  }
  context.NoteResult(call());
  if (session.exiting) session.Drain();
}

void RecordOpaque(Call& call, CUstream handle) {
  RecordOperation(call, handle, [&](schema::Operation::Builder operation) {
    DescribeOpaque(Agent::Get().Start(), call.name(), operation);
  });
}

void SweepAtSynchronisation(Stream& stream) {
  if (stream.context->partly_swept == 0 || !stream.context->records_memory()) return;
  Turn turn(stream);
  CatchUp(turn);
}

void SweepHostWrites(Turn& turn) {
  RefreshShadows(turn);
  Report report;
  BeginHostWrites(report, turn.stream());
  const SweepArguments sweep = turn.context().PlanFullSweep();
  report->getStep().setSweep(sweep.number);
  turn.context().session().link.Send(report);
  turn.Launch(sweep);
}

std::vector<Buffer*> SweepBefore(Turn& turn,
                                 const std::function<std::vector<Buffer*>()>& find_reach,
                                 std::optional<bool> watched) {
  Context& context = turn.context();
  std::vector<Buffer*> found = find_reach();
  // Each launch lets the lock go, so the reach is found afresh after one.
  auto reach = [&, launches = turn.launches()]() mutable -> std::vector<Buffer*>& {
    if (std::exchange(launches, turn.launches()) != turn.launches()) found = find_reach();
    return found;
  };
  if (context.records_memory()) {
    if (const auto sweep = PlanHostWrites(turn.stream(), reach())) turn.Launch(*sweep);
    context.session().buffers.JoinLate(turn, reach());
    if (context.unswept > 0) CatchUp(turn);
  }
  if (watched && context.session().live) turn.LaunchBoundary(*watched);
  return std::move(reach());
}

std::optional<SweepArguments> PlanHostWrites(Stream& stream, std::span<Buffer* const> reach) {
  Context& context = *stream.context;
  const std::vector<Region> regions = RegionsOf(context, reach, /*only_foreign=*/true);
  if (regions.empty()) return {};
  Report report;
  BeginHostWrites(report, stream);
  return ReportOptional(context, report, context.sweeper().Plan(SweepMode::kChanges, regions));
}

SweepArguments PlanStop(Context& context, schema::Operation::Reader operation,
                        std::span<Buffer* const> reach, bool everything) {
  for (const Buffer* buffer : reach) {
    // Each context sweeps its own memory, so the other one has to catch up.
    if (buffer->context != &context && !buffer->foreign) ++buffer->context->unswept;
  }
  // A copy or memset changes only its destination, unless other addresses map the same memory.
  const bool exact = !operation.isLaunch() &&
                     std::ranges::count(reach, schema::Buffer::Kind::VIRTUAL, &Buffer::kind) == 0;
  if (everything || operation.isOpaque() || (!exact && !context.session().reachable)) {
    return context.PlanFullSweep(RegionsOf(context, reach, /*only_foreign=*/true));
  }
  if (!exact) ++context.partly_swept;
  return context.sweeper().Plan(SweepMode::kChanges,
                                RegionsOf(context, reach, /*only_foreign=*/false));
}

void SkipSweep(Stream& stream) {
  Context& context = *stream.context;
  if (!context.takes_turns()) return;
  ++context.unswept;
  context.unswept_streams.try_emplace(stream.id, &stream);
  context.WaitForSweeps(stream);
}

void ReportRefusal(Context& context, std::uint64_t sweep, CUresult error) {
  Report report;
  protocol::Refusal::Builder refusal = report->initRefusal();
  refusal.setContext(context.id());
  refusal.setSweep(sweep);
  refusal.setError(error);
  context.session().link.Send(report);
}

}  // namespace warptape::agent
