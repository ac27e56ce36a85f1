#include <map>

#include "cli/damage.h"
#include "cli/nested_launches.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/wording.h"
#include "inspect/arguments.h"
#include "inspect/operation_times.h"

namespace warptape::cli {
namespace {

struct ListRequest {
  std::string tape;
  bool operations = false;
  bool json = false;
};

// A stop with its operation, or an operation alone.
struct Row {
  OperationId operation_id{};
  schema::Operation::Reader operation;
  std::optional<std::uint64_t> duration;
  StopId stop_id{};
  std::optional<schema::Stop::Reader> stop;
  // Only its ranges. A stack on every row would swamp the list.
  CallSite site;
};

void ForEachRow(const Tape& tape, bool operations, const std::function<void(const Row&)>& visit) {
  const OperationTimes times(tape);
  // Where streams overlap, stops come some operations late, and finding one anew decodes a frame.
  std::vector<std::pair<std::optional<OperationId>, Held<schema::Operation>>> recent(4096);
  OpenRanges open;
  // By the operation from which they hold. A stop can come long after its operation.
  std::map<OperationId, std::vector<std::string>> ranges{{OperationId{}, {}}};
  for (EventStream events(tape); events.NextIntact();) {
    const schema::Event::Reader event = events.event();
    if (event.isMark()) open.Take(event.getMark());
    if (event.isOperation()) {
      auto& [held_id, held] = recent[Number(events.operation_id()) % recent.size()];
      held = events.held().Part(event.getOperation());
      held_id = events.operation_id();
      // Ranges may have begun or ended in a frame that is lost.
      auto around = events.frames_lost() == 0 ? open.Around(*held) : std::vector<std::string>();
      if (around != ranges.rbegin()->second) ranges[*held_id] = std::move(around);
    }
    if (operations ? !event.isOperation() : !event.isStop()) continue;
    Row row{.operation_id = events.operation_id(), .stop_id = events.stop_id()};
    const auto& [held_id, held] = recent[Number(row.operation_id) % recent.size()];
    const Held<schema::Operation> operation =
        held_id == row.operation_id ? held : tape.operation(row.operation_id);
    row.operation = *operation;
    row.site.ranges = std::prev(ranges.upper_bound(row.operation_id))->second;
    if (event.isStop()) row.stop = event.getStop();
    if (const OperationTime* time = times.Find(row.operation_id)) row.duration = time->duration;
    visit(row);
  }
}

Json RowJson(const Tape& tape, const Row& row) {
  Json json = Json::Object();
  if (row.stop) json.Set("stop", Number(row.stop_id));
  json.Set("operation", Number(row.operation_id));
  json.Set("kind", row.stop ? NameOf(row.stop->getKind()) : KindOf(row.operation));
  json.Set("kernel", KernelJson(tape, row.operation));
  if (!row.operation.isLaunch()) json.Set("what", Describe(tape.definitions(), row.operation));
  json.Set("stream", row.operation.getStream());
  if (!row.site.ranges.empty()) json.Set("ranges", Json::ArrayOf(row.site.ranges));
  if (row.duration) json.Set("duration_ns", *row.duration);
  if (!row.stop || !IsHalt(*row.stop)) AddChildren(tape, row.operation_id, json);
  if (!row.stop) {
    json.Set("error", row.operation.getError());
    return json;
  }
  json.Set("changed_chunks", row.stop->getChanges().size());
  json.Set("overlapped", Json::ArrayOf(row.stop->getOverlapped()));
  if (IsHalt(*row.stop)) json.Set("location", AsText(row.stop->getHalt().getLocation()));
  return json;
}

void PrintRow(const Tape& tape, const Row& row) {
  std::string what = Describe(tape.definitions(), row.operation);
  if (!row.site.ranges.empty()) what += fmt::format("  [{}]", row.site.Ranges());
  const std::string time = row.duration ? FormatDuration(*row.duration) : "";
  if (!row.stop) {
    if (row.operation.getError() != 0) {
      what += fmt::format("  refused with error {}", row.operation.getError());
    }
    Line("{:>9}  {:<6}  {:>6}  {:>9}  {}", Number(row.operation_id), KindOf(row.operation),
         row.operation.getStream(), time, what);
    for (const std::string& child : ChildLines(tape, row.operation_id))
      Line("{:11}{:<29}{}", "", "child", child);
    return;
  }
  if (IsHalt(*row.stop)) what += fmt::format("  at {}", AsText(row.stop->getHalt().getLocation()));
  if (row.stop->getOverlapped().size() != 0) what += "  (overlapped other work)";
  Line("{:>7}  {:<10}  {:>6}  {:>9}  {:>7}  {}", Number(row.stop_id), NameOf(row.stop->getKind()),
       row.operation.getStream(), time, row.stop->getChanges().size(), what);
  if (IsHalt(*row.stop)) return;
  for (const std::string& child : ChildLines(tape, row.operation_id))
    Line("{:9}{:<42}{}", "", "child", child);
}

int RunList(const ListRequest& request) {
  const Tape tape(PathOf(request.tape), {.tell = NoteDamage});
  NoteIfIncomplete(tape);
  const bool no_stops = !request.operations && tape.counts().stops == 0;
  if (no_stops) {
    const bool trace = tape.definitions().run.getLevel() == schema::Level::TRACE;
    Note(fmt::format("{} has no stops{}. 'warptape list --operations' lists what ran.", tape.name(),
                     trace ? ": it was recorded with --level trace" : ""));
  }
  if (request.json) {
    Json::Object().PrintWith(request.operations ? "operations" : "stops", [&](const auto& sink) {
      ForEachRow(tape, request.operations, [&](const Row& row) { sink(RowJson(tape, row)); });
    });
  } else if (!no_stops) {
    Line("{}", request.operations ? "operation  kind    stream       time  what"
                                  : "   stop  kind        stream       time   chunks  what");
    ForEachRow(tape, request.operations, [&](const Row& row) { PrintRow(tape, row); });
  }
  return 0;
}

}  // namespace

Run List(Options options) {
  const auto request = std::make_shared<ListRequest>();
  options.Required("TAPE", request->tape, "A .wtape file");
  options.Flag("--operations", request->operations, "List every operation instead, at any level");
  options.Json(request->json);
  return [request] { return RunList(*request); };
}

}  // namespace warptape::cli
