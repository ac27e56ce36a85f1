#include "recorder/agent/selection.h"

#include <algorithm>

#include "formats/record.h"

namespace warptape::agent {

bool MatchesRanges(std::string_view filter, std::span<const NvtxRange* const> ranges) {
  const std::size_t at = filter.find('@');
  const std::string_view domain = at == std::string_view::npos ? "" : filter.substr(0, at);
  filter.remove_prefix(at + 1);
  const bool pushed = filter.find('/') != std::string_view::npos;
  while (!filter.empty()) {
    const std::string_view name = filter.substr(0, filter.find(pushed ? '/' : ','));
    filter.remove_prefix(std::min(filter.size(), name.size() + 1));
    if (name.empty()) continue;
    const auto found = std::ranges::find_if(ranges, [&](const NvtxRange* range) {
      return range->pushed == pushed && range->domain == domain && range->name == name;
    });
    if (found == ranges.end()) return false;
    if (pushed) ranges = {found + 1, ranges.end()};
  }
  return true;
}

Selection::Selection(protocol::Settings::Reader settings)
    : settings_(settings),
      takes_all_(!settings.getByName() && settings.getLaunchSkip() == 0 &&
                 settings.getLaunchCount() == 0 && settings.getNvtxInclude().size() == 0 &&
                 settings.getNvtxExclude().size() == 0) {}

bool Selection::Takes(bool chosen_by_name, const NvtxRanges& ranges) {
  if (takes_all_) return true;
  if (!chosen_by_name) return false;
  const auto any_matches = [&](capnp::List<capnp::Text>::Reader filters) {
    for (const capnp::Text::Reader filter : filters) {
      if (MatchesRanges(AsText(filter), ranges.Covering())) return true;
    }
    return false;
  };
  if (any_matches(settings_.getNvtxExclude())) return false;
  if (settings_.getNvtxInclude().size() != 0 && !any_matches(settings_.getNvtxInclude())) {
    return false;
  }
  const std::uint64_t index = matches_++;
  return index >= settings_.getLaunchSkip() &&
         (settings_.getLaunchCount() == 0 ||
          index - settings_.getLaunchSkip() < settings_.getLaunchCount());
}

}  // namespace warptape::agent
