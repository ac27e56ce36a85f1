#include "inspect/dap/breakpoints.h"

#include <algorithm>

#include "inspect/text.h"

namespace warptape::dap {
namespace {

using viewer::Outline;

// How many whole parts two paths share at their ends.
std::size_t CommonParts(std::string_view a, std::string_view b) {
  const auto take_last = [](std::string_view& path) {
    const std::size_t slash = path.find_last_of("/\\");
    const std::string_view part = path.substr(slash + 1);
    path = path.substr(0, slash == std::string_view::npos ? 0 : slash);
    return part;
  };
  std::size_t parts = 0;
  while (!a.empty() && !b.empty() && take_last(a) == take_last(b)) ++parts;
  return parts;
}

bool IsNamed(const Outline::Activity& activity, std::string_view pattern) {
  return MatchesPattern(activity.short_name, pattern) || activity.name == pattern;
}

bool IsNamed(const Outline::Halt& halt, std::string_view pattern) {
  return MatchesPattern(halt.function, pattern);
}

}  // namespace

std::set<std::string_view> Breakpoints::FilesLike(std::string_view path) const {
  std::set<std::string_view> files;
  std::size_t best = 1;
  for (const Outline::Halt& halt : outline_->halts) {
    const std::size_t parts = CommonParts(path, halt.file);
    if (parts > best) files.clear();
    if (parts >= best) files.insert(halt.file);
    best = std::max(best, parts);
  }
  return files;
}

std::set<std::uint32_t> Breakpoints::RecordedLines(const std::string& path) const {
  const std::set<std::string_view> files = FilesLike(path);
  std::set<std::uint32_t> lines;
  for (const Outline::Halt& halt : outline_->halts) {
    if (halt.line != 0 && files.contains(halt.file)) lines.insert(halt.line);
  }
  return lines;
}

void Breakpoints::SetLines(const std::string& path, const std::set<std::uint32_t>& lines) {
  const std::set<std::string_view> files = FilesLike(path);
  std::vector<std::size_t>& places = halts_[path] = {};
  for (std::size_t i = 0; i < outline_->halts.size(); ++i) {
    const Outline::Halt& halt = outline_->halts[i];
    if (lines.contains(halt.line) && files.contains(halt.file)) places.push_back(i);
  }
}

void Breakpoints::SetFunctions(std::vector<std::string> names) {
  std::erase_if(names, [&](const std::string& name) { return !HasFunction(name); });
  functions_ = std::move(names);
}

bool Breakpoints::HasFunction(const std::string& name) const {
  const auto named = [&](const auto& each) { return IsNamed(each, name); };
  return std::ranges::any_of(outline_->activities, named) ||
         std::ranges::any_of(outline_->halts, named);
}

std::optional<viewer::Moment> Breakpoints::Continue(const viewer::Moment& from,
                                                    viewer::Direction direction) const {
  std::set<std::size_t> halts;
  for (const auto& [path, places] : halts_) halts.insert(places.begin(), places.end());
  const auto wanted = [&](const auto& each) {
    return std::ranges::any_of(functions_, [&](const auto& name) { return IsNamed(each, name); });
  };
  std::vector<bool> activities;
  for (const Outline::Activity& each : outline_->activities) activities.push_back(wanted(each));

  const auto stops_at = [&](const viewer::Moment& moment) -> bool {
    const Outline::Halt* halt = outline_->HaltAt(moment);
    if (halt == nullptr) return activities[outline_->entries[Number(moment.operation)].activity];
    return (halts.empty() && functions_.empty()) || wanted(*halt) ||
           halt->kind != schema::Stop::Kind::BREAKPOINT ||
           halts.contains(halt - outline_->halts.data());
  };

  const bool back = direction == viewer::Direction::kBack;
  // Past the start, the number wraps.
  for (std::uint64_t i = Number(from.operation); i < outline_->entries.size(); back ? --i : ++i) {
    const OperationId operation{i};
    if (!activities[outline_->entries[i].activity] && outline_->HaltsIn(operation).empty())
      continue;
    std::vector<viewer::Moment> moments = outline_->MomentsIn(operation);
    if (back) std::ranges::reverse(moments);
    const auto here = std::ranges::find(moments, from);
    const auto found =
        std::find_if(here == moments.end() ? moments.begin() : here + 1, moments.end(), stops_at);
    if (found != moments.end()) return *found;
  }
  return {};
}

}  // namespace warptape::dap
