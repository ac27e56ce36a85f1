#include "inspect/diff/views.h"

#include <algorithm>
#include <map>

namespace warptape {
namespace {

constexpr std::size_t kHandleSize = 8;
constexpr std::size_t kTensorMapSize = 128;

std::optional<schema::View::Reader> ViewAt(const Timeline& run, StepIndex step, ByteView value) {
  const auto made = run.views.find(AsText(value));
  if (made == run.views.end()) return {};
  const auto later = made->second.upper_bound(step);
  if (later == made->second.begin()) return {};
  return *std::prev(later)->second;
}

std::optional<std::string> DifferenceOf(const Pairing& pairing,
                                        const Both<schema::View::Reader>& views) {
  const schema::Place::Reader a = views[kA].getMemory();
  const schema::Place::Reader b = views[kB].getMemory();
  if (a.getKind() != b.getKind() || a.getRowPitch() != b.getRowPitch() ||
      (a.getKind() == schema::Place::Kind::DEVICE &&
       !pairing.SameTarget(a.getAddress(), b.getAddress()))) {
    return "its memory";
  }
  std::map<std::string_view, Both<std::vector<std::uint64_t>>> settings;
  for (const std::size_t side : kSides) {
    for (const schema::View::Setting::Reader setting : views[side].getSettings()) {
      for (const std::int64_t value : setting.getValues()) {
        settings[AsText(setting.getName())][side].push_back(static_cast<std::uint64_t>(value));
      }
    }
  }
  // A map that was made from another holds that one's words, address and all.
  const auto same = [&](std::uint64_t x, std::uint64_t y) {
    return x == y || pairing.SameTarget(x, y);
  };
  for (const auto& [name, values] : settings) {
    if (!std::ranges::equal(values[kA], values[kB], same)) return std::string(name);
  }
  return {};
}

}  // namespace

std::vector<ViewPair> ViewsIn(const Pairing& pairing, Steps steps, const Parameter& parameter) {
  std::vector<ViewPair> pairs;
  // A handle is declared as an unsigned long long.
  if (parameter.is_pointer || (parameter.type && parameter.type->scalar() != Scalar::kU64))
    return pairs;
  for (std::size_t offset = 0; offset < parameter.size; offset += kHandleSize) {
    for (const std::size_t size : {kTensorMapSize, kHandleSize}) {
      if (size > parameter.size - offset) continue;
      const auto view = [&](std::size_t side) {
        const Timeline& run = pairing.run(side);
        return ViewAt(run, steps[side],
                      ValueOf(parameter, run.arguments(steps[side])).subspan(offset, size));
      };
      const auto a = view(kA);
      const auto b = view(kB);
      if (!a || !b) continue;
      pairs.push_back({offset, size, DifferenceOf(pairing, {*a, *b})});
      offset += size - kHandleSize;
      break;
    }
  }
  return pairs;
}

}  // namespace warptape
