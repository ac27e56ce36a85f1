#include "inspect/viewer/histogram.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace warptape::viewer {
namespace {

constexpr std::size_t kBins = 64;

struct Survey {
  void Take(const NumberRun& run) {
    if (run.numbers.empty()) {
      Add(run.missing ? found.missing : found.zero, {run.count, run.first});
      if (!run.missing) Widen({0, run.first}, {0, run.first});
      return;
    }
    if (TakeIfOrdinary(run)) return;
    for (std::uint64_t index = run.first; const double number : run.numbers) {
      if (!std::isfinite(number)) [[unlikely]] {
        Add(std::isnan(number) ? found.nan : found.infinity, {1, index++});
        continue;
      }
      if (number < found.least.value) found.least = {number, index};
      if (number > found.greatest.value) found.greatest = {number, index};
      total += number;
      if (number != 0) smallest = std::min(smallest, std::abs(number));
      Add(number == 0 ? found.zero : found.nonzero, {1, index++});
    }
  }

  // Most runs hold only finite numbers, and then no step needs a branch.
  bool TakeIfOrdinary(const NumberRun& run) {
    const Bounds bounds = BoundsOf(run.numbers);
    if (!std::isfinite(bounds.total)) return false;
    const auto first = [&](auto test) {
      return run.first + static_cast<std::uint64_t>(std::ranges::find_if(run.numbers, test) -
                                                    run.numbers.begin());
    };
    const auto zeros = static_cast<std::uint64_t>(std::ranges::count(run.numbers, 0.0));
    if (zeros != 0) Add(found.zero, {zeros, first([](double each) { return each == 0; })});
    if (zeros != run.count)
      Add(found.nonzero, {run.count - zeros, first([](double each) { return each != 0; })});
    Widen({bounds.least, first([&](double each) { return each == bounds.least; })},
          {bounds.greatest, first([&](double each) { return each == bounds.greatest; })});
    total += bounds.total;
    for (const double number :
         scale == Scale::kLogarithmic ? run.numbers : std::span<const double>()) {
      smallest = std::min(smallest, number == 0 ? HUGE_VAL : std::abs(number));
    }
    return true;
  }

  void Merge(const Survey& other) {
    for (const auto kind : {&Histogram::zero, &Histogram::nonzero, &Histogram::nan,
                            &Histogram::infinity, &Histogram::missing}) {
      Add(found.*kind, other.found.*kind);
    }
    Widen(other.found.least, other.found.greatest);
    smallest = std::min(smallest, other.smallest);
  }

  static void Add(Histogram::Tally& tally, const Histogram::Tally& more) {
    tally = {tally.count + more.count, std::min(tally.first, more.first)};
  }

  // Of equal numbers the first counts, in whatever order the runs come.
  void Widen(const Histogram::Extreme& least, const Histogram::Extreme& greatest) {
    if (std::pair(least.value, least.index) < std::pair(found.least.value, found.least.index)) {
      found.least = least;
    }
    if (std::pair(-greatest.value, greatest.index) <
        std::pair(-found.greatest.value, found.greatest.index)) {
      found.greatest = greatest;
    }
  }

  Scale scale{};
  Histogram found;
  double total = 0;
  // The least magnitude above zero.
  double smallest = HUGE_VAL;
};

void ChooseBins(Histogram& histogram, const Survey& survey, Scale scale, bool integers) {
  histogram.low = histogram.least.value;
  histogram.high = histogram.greatest.value;
  std::size_t bins = kBins;
  if (scale == Scale::kLogarithmic) {
    histogram.high = std::log10(std::max(-histogram.low, histogram.high));
    histogram.low = std::log10(survey.smallest);
  } else if (integers) {
    // Each bin takes equally many whole numbers, or the bars would form a comb.
    const double range = histogram.high - histogram.low + 1;
    const double width = std::ceil(range / kBins);
    bins = static_cast<std::size_t>(std::ceil(range / width));
    histogram.high = histogram.low + (width * static_cast<double>(bins));
  }
  histogram.bins.resize(histogram.low < histogram.high ? std::min(bins, kBins) : 1);
}

}  // namespace

Histogram HistogramOf(const Matrix& matrix, Scale scale, const Budget& budget) {
  const Reading reading(matrix, Window().Within(matrix), budget);
  std::mutex mutex;
  Survey survey;
  double total = 0;
  double weight = 0;
  reading.ForEachRun([&](const NumberRun& run) {
    Survey part{scale};
    part.Take(run);
    const std::scoped_lock lock(mutex);
    survey.Merge(part);
    total += run.weight * part.total;
    weight += run.weight * static_cast<double>(part.found.zero.count + part.found.nonzero.count);
  });
  Histogram histogram = survey.found;
  histogram.sampled = reading.sampled();
  const bool with_zeros = !matrix.reference && scale == Scale::kLinear;
  const std::uint64_t finite = histogram.zero.count + histogram.nonzero.count;
  if (finite != 0) histogram.mean = total / weight;
  if ((with_zeros ? finite : histogram.nonzero.count) == 0) return histogram;

  ChooseBins(histogram, survey, scale, !IsFloat(matrix.array.type.fields[matrix.field].scalar));
  const auto count = static_cast<double>(histogram.bins.size());
  // Halved, since the range of doubles is too wide for a double.
  const double low = histogram.low / 2;
  const double density = count / ((histogram.high / 2) - low);
  const auto bin_of = [&](double x) {
    // A hair more, so that a whole number on the edge of a bin is not rounded out of it.
    const double place = (((x / 2) - low) * density) + 1e-9;
    return place > 0 ? static_cast<int>(std::min(place, count - 1)) : 0;
  };
  reading.ForEachRun([&](const NumberRun& run) {
    std::array<std::uint64_t, kBins> bins{};
    if (with_zeros && run.numbers.empty() && !run.missing) bins[bin_of(0)] = run.count;
    for (const double number : run.numbers) {
      if (!std::isfinite(number) || (number == 0 && !with_zeros)) continue;
      ++bins[bin_of(scale == Scale::kLinear ? number : std::log10(std::abs(number)))];
    }
    const std::scoped_lock lock(mutex);
    for (std::size_t i = 0; i < histogram.bins.size(); ++i) histogram.bins[i] += bins[i];
  });
  return histogram;
}

}  // namespace warptape::viewer
