#include "inspect/diff/noise.h"

#include <algorithm>
#include <cmath>

namespace warptape {
namespace {

// Two recordings show only part of the spread.
constexpr double kMargin = 8;

}  // namespace

void Noise::Learn(const Routine& routine, const std::string& region, const Difference& difference) {
  Variation& variation = variations_[{routine.key, region}];
  variation.kernel = routine.signature.short_name;
  double epsilon = 0;
  for (const Field& field : difference.type.fields) {
    if (IsFloat(field.scalar)) epsilon = std::max(epsilon, Epsilon(field.scalar));
  }
  // Reordering a sum loses low digits. It does not lose half of them.
  const double rounding = std::min(4 * std::sqrt(epsilon), std::max(1.0 / 32, 2 * epsilon));
  const Errors& errors = difference.errors;
  const double share = errors.absolute == 0 ? 0 : errors.absolute / errors.scale;
  variation.beyond_rounding |= !errors.tolerable() || share > rounding;
  variation.allowance =
      std::max(variation.allowance, std::min(kMargin * std::max(share, epsilon), 2 * rounding));
}

double Noise::Allowance(const Routine& routine, const std::string& region) const {
  const auto found = variations_.find({routine.key, region});
  return found == variations_.end() || found->second.beyond_rounding ? 0 : found->second.allowance;
}

std::vector<std::string> Noise::Warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [key, variation] : variations_) {
    if (!variation.beyond_rounding) continue;
    warnings.push_back(fmt::format(
        "{} of {} varies between two runs of one build by more than rounding, so it is not treated "
        "as noise: suspect a race",
        key.second, variation.kernel));
  }
  return warnings;
}

}  // namespace warptape
