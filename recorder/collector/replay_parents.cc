#include "formats/dim3.h"
#include "recorder/collector/replays.h"
#include "recorder/debugger/nested_launches.h"
#include "recorder/target/subprocess.h"

namespace warptape::collector {
namespace {

// A replay takes a second, and each stop in it a tenth.
constexpr std::size_t kMostParents = 8;
constexpr std::size_t kMostStops = 64;

debugger::Followed Follow(const Replays& replays, OperationId parent,
                          std::vector<debugger::NestedLaunch>& children) {
  replays.RequireMeans();
  debugger::Gdb gdb(debugger::StartGdb(replays.gdb()));
  const std::string arguments =
      fmt::format("replayer {} --alone={} --held-by={}",
                  target::QuoteForShell(std::filesystem::absolute(replays.path()).native()),
                  Number(parent), kNobody);
  return debugger::FollowNestedLaunches(gdb, std::filesystem::read_symlink("/proc/self/exe"),
                                        arguments, kMostStops, children);
}

void Define(TapeWriter& writer, OperationId parent,
            const std::vector<debugger::NestedLaunch>& children) {
  Draft<schema::Definition> definition;
  schema::NestedLaunches::Builder out = definition->initNestedLaunches();
  out.setOperation(Number(parent));
  auto list = out.initLaunches(static_cast<unsigned>(children.size()));
  for (unsigned i = 0; i < list.size(); ++i) {
    list[i].setName(children[i].name.c_str());
    SetDim3(list[i].initGrid(), children[i].grid);
    SetDim3(list[i].initBlock(), children[i].block);
    list[i].setParent(children[i].parent);
  }
  writer.Define(*definition);
}

}  // namespace

void ReplayParents(Replays& replays) {
  HaltBook& book = replays.book();
  if (book.parents.empty() || !book.setup.options.sanitize) return;
  const auto gap = [&](const std::string& why) {
    book.writer.AddGap("some kernels that were launched on the GPU are not listed: " + why,
                       schema::Gap::Subject::TIMING);
  };
  std::vector<OperationId> parents;
  for (EventStream events(replays.tape()); events.Next();) {
    if (!events.event().isOperation()) continue;
    const schema::Operation::Reader operation = events.event().getOperation();
    if (!operation.isLaunch() || operation.getError() != 0 ||
        !book.parents.contains(operation.getLaunch().getKernel())) {
      continue;
    }
    if (book.fatal && book.fatal->sighting.kind == schema::Stop::Kind::HANG &&
        events.operation_id() >= book.fatal->operation) {
      gap("a launch that hangs is not replayed");
      break;
    }
    if (parents.size() == kMostParents) {
      gap(fmt::format("only the first {} parents are replayed to find them", kMostParents));
      break;
    }
    parents.push_back(events.operation_id());
  }
  for (const OperationId parent : parents) {
    if (replays.interrupted()) return gap("warptape was interrupted");
    std::vector<debugger::NestedLaunch> children;
    try {
      const debugger::Followed end = Follow(replays, parent, children);
      const bool failed = book.GpuFailedIn(parent);
      if (end == debugger::Followed::kTooMany) {
        gap(fmt::format("a parent is followed for only {} of cuda-gdb's stops", kMostStops));
      } else if (end != (failed ? debugger::Followed::kFault : debugger::Followed::kSameResult)) {
        gap("a parent's replay gave another result, so it may have launched others");
      }
    } catch (const Error& error) {
      gap(error.what());
      continue;
    }
    Define(replays.writer(), parent, children);
  }
}

}  // namespace warptape::collector
