#include "recorder/agent/selection.h"

#include "formats/record.h"
#include "recorder/agent/range_filter.h"

namespace warptape::agent {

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
