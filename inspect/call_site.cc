#include "inspect/call_site.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "inspect/text.h"
#include "inspect/timeline.h"

namespace warptape {
namespace {

constexpr std::size_t kCallersShown = 5;
constexpr std::array kPlumbingFiles{"*/libcuda.so*", "*/libcudart.so*", "*/libcupti.so*",
                                    "*/libc.so*"};
// The static CUDA runtime and nvcc's stubs are part of the program's own file.
constexpr std::array kPlumbingFunctions{"libcudart_static_*", "cudart::*", "__*", "_start"};

// Without its return type, template arguments and parameters, which can run to kilobytes.
std::string BareName(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char c : function) {
    depth += Contains("<([", {&c, 1}) ? 1 : 0;
    // An anonymous namespace or a lambda leaves two separators in a row.
    if (depth == 0 && (c != ':' || !name.ends_with("::"))) name += c;
    depth -= depth > 0 && Contains(">)]", {&c, 1}) ? 1 : 0;
  }
  std::string_view bare = Trim(name);
  if (bare.ends_with(" const")) bare = bare.substr(0, bare.rfind(' '));
  bare.remove_prefix(bare.rfind(' ') + 1);
  return std::string(bare.substr(bare.starts_with("::") ? 2 : 0));
}

bool IsPlumbing(std::string_view name, std::string_view file) {
  const auto matches = [](std::string_view text, const auto& patterns) {
    return std::ranges::any_of(patterns, [&](auto each) { return MatchesPattern(text, each); });
  };
  const bool runtime_call =
      name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
  return runtime_call || matches(name, kPlumbingFunctions) || matches(file, kPlumbingFiles);
}

}  // namespace

std::string CallSite::Ranges() const { return fmt::format("{}", fmt::join(ranges, " > ")); }

std::string CallSite::Callers() const {
  std::vector<std::string> names;
  for (const HostFrame& frame : stack) {
    std::string name = BareName(frame.function);
    if (name.empty() || IsPlumbing(name, frame.file)) continue;
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
    if (names.size() == kCallersShown) break;
  }
  return fmt::format("{}", fmt::join(names, " < "));
}

void OpenRanges::Take(schema::Mark::Reader mark) {
  if (mark.isBegin()) {
    open_[mark.getRange()] = {mark.getThread(), std::string(AsText(mark.getBegin()))};
  } else {
    open_.erase(mark.getRange());
  }
}

std::vector<std::string> OpenRanges::Around(schema::Operation::Reader operation) const {
  std::vector<std::string> names;
  for (const auto& [id, range] : open_) {
    if (range.thread == 0 || range.thread == operation.getThread()) names.push_back(range.name);
  }
  return names;
}

std::vector<HostFrame> HostStackOf(const Tape& tape, std::uint32_t id) {
  const auto found = tape.definitions().host_stacks.find(id);
  if (found == tape.definitions().host_stacks.end()) return {};
  std::vector<HostFrame> stack;
  for (const schema::Frame::Reader frame : found->second.getFrames()) {
    stack.push_back({std::string(AsText(frame.getFunction())), std::string(AsText(frame.getFile())),
                     frame.getAddress()});
  }
  return stack;
}

CallSite SiteOf(const Timeline& run, OperationId operation) {
  const Held<schema::Operation> held = run.tape().operation(operation);
  CallSite site{.stack = HostStackOf(run.tape(), held->getHostStack())};
  for (const MarkedRange& range : run.ranges) {
    if (range.begin <= Number(operation) && Number(operation) < range.end &&
        (range.thread == 0 || range.thread == held->getThread())) {
      site.ranges.push_back(range.name);
    }
  }
  return site;
}

CallSite SiteOf(const Tape& tape, OperationId operation) {
  OpenRanges ranges;
  EventStream events(tape);
  while (events.NextIntact() && events.counts().operations <= Number(operation)) {
    if (events.event().isMark()) ranges.Take(events.event().getMark());
  }
  const Held<schema::Operation> held = tape.operation(operation);
  CallSite site{.stack = HostStackOf(tape, held->getHostStack())};
  // Ranges may have begun or ended in a frame that is lost.
  if (events.frames_lost() == 0) site.ranges = ranges.Around(*held);
  return site;
}

}  // namespace warptape
