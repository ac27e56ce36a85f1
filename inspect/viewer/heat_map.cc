#include "inspect/viewer/heat_map.h"

#include <algorithm>
#include <cmath>
#include <mutex>

namespace warptape::viewer {
namespace {

struct Sum {
  // Of the finite elements: their total, or the one of the largest magnitude.
  double value = 0;
  double count = 0;
  bool nan = false;
  bool infinity = false;
  bool missing = false;

  [[nodiscard]] bool seen() const { return count != 0 || nan || infinity || missing; }
};

class Reducer {
 public:
  Reducer(const Matrix& matrix, HeatMap& map, bool peak)
      : sums(map.width * map.height), matrix_(matrix), map_(map), peak_(peak) {}

  void Take(const NumberRun& run) {
    // Reduced first and merged afterwards, to hold the lock briefly.
    thread_local std::vector<std::pair<std::uint64_t, Sum>> parts;
    parts.clear();
    const Window& window = map_.window;
    const std::uint64_t end = run.first + run.count;
    const std::uint64_t columns = matrix_.columns;
    for (std::uint64_t row = run.first / columns, rows = 1; row * columns < end; row += rows) {
      const std::uint64_t left = (row * columns) + window.column;
      const std::uint64_t right = std::min(end, left + window.columns);
      std::uint64_t at = std::max(run.first, left);
      const std::uint64_t y = (row - window.row) / map_.cell_rows;
      // Whole rows without numbers are all alike, so those of the same cells count at once.
      const std::uint64_t below = std::min(end / columns, window.row + ((y + 1) * map_.cell_rows));
      rows = run.numbers.empty() && at == left && below > row ? below - row : 1;
      for (std::uint64_t x = (at - left) / map_.cell_columns; at < right; ++x) {
        const std::uint64_t next = std::min(right, left + ((x + 1) * map_.cell_columns));
        Sum sum = Reduce(run, at - run.first, next - at);
        sum.count *= static_cast<double>(rows) * run.weight;
        if (!peak_) sum.value *= run.weight;
        parts.emplace_back((y * map_.width) + x, sum);
        at = next;
      }
    }
    const std::scoped_lock lock(mutex_);
    if (run.missing) map_.missing = run.missing;
    for (const auto& [cell, part] : parts) Merge(sums[cell], part);
  }

  std::vector<Sum> sums;

 private:
  [[nodiscard]] Sum Reduce(const NumberRun& run, std::uint64_t offset, std::uint64_t count) const {
    if (run.missing) return {.missing = true};
    Sum sum{.count = static_cast<double>(count)};
    if (run.numbers.empty()) return sum;
    const std::span<const double> numbers = run.numbers.subspan(offset, count);
    const auto [total, low, high] =
        count == 1 ? Bounds{numbers[0], numbers[0], numbers[0]} : BoundsOf(numbers);
    sum.value = !peak_ ? total : high > -low ? high : low;
    if (std::isfinite(total)) return sum;
    sum = {};
    for (const double number : numbers) {
      Merge(sum, std::isfinite(number) ? Sum{number, 1}
                                       : Sum{.nan = std::isnan(number), .infinity = true});
    }
    return sum;
  }

  void Merge(Sum& sum, const Sum& part) const {
    if (!peak_) {
      sum.value += part.value;
    } else if (std::abs(part.value) > std::abs(sum.value)) {
      sum.value = part.value;
    }
    sum.count += part.count;
    sum.nan |= part.nan;
    sum.infinity |= part.infinity;
    sum.missing |= part.missing;
  }

  const Matrix& matrix_;
  HeatMap& map_;
  bool peak_;
  std::mutex mutex_;
};

// Gives each cell that a sample missed the number of one above or below it, or else beside it.
void FillIn(std::vector<Sum>& sums, std::uint64_t width) {
  const auto borrow = [&](std::size_t to, std::size_t from) {
    if (!sums[to].seen()) sums[to] = sums[from];
  };
  for (const std::uint64_t step : {width, std::uint64_t{1}}) {
    for (std::size_t i = step; i < sums.size(); ++i) borrow(i, i - step);
    for (std::size_t i = sums.size(); i-- > step;) borrow(i - step, i);
  }
}

std::optional<Window> FocusOf(const HeatMap& map, const Matrix& matrix) {
  constexpr std::uint64_t kLeastSide = 24;
  Window hull{UINT64_MAX, UINT64_MAX, 0, 0};
  for (std::uint64_t y = 0; y < map.height; ++y) {
    for (std::uint64_t x = 0; x < map.width; ++x) {
      const std::uint8_t cell = map.cells[(y * map.width) + x];
      if (cell != HeatMap::kNan && cell != HeatMap::kInfinity &&
          (!matrix.reference || cell >= HeatMap::kLevels))
        continue;
      // For now `rows` and `columns` are where it ends.
      hull = {std::min(hull.row, y), std::min(hull.column, x), y + 1,
              std::max(hull.columns, x + 1)};
    }
  }
  if (hull.rows == 0 || map.sampled) return {};
  const std::uint64_t side = std::max({kLeastSide, 2 * (hull.rows - hull.row) * map.cell_rows,
                                       2 * (hull.columns - hull.column) * map.cell_columns});
  if (3 * side > std::max(map.window.rows, map.window.columns)) return {};
  const auto start = [&](std::uint64_t middle) { return middle - std::min(middle, side / 2); };
  return Window{start(map.window.row + ((hull.row + hull.rows) * map.cell_rows / 2)),
                start(map.window.column + ((hull.column + hull.columns) * map.cell_columns / 2)),
                side, side}
      .Within(matrix);
}

}  // namespace

HeatMap HeatMapOf(const Matrix& matrix, const Window& window, std::uint64_t most_cells, Scale scale,
                  const Budget& budget) {
  const auto parts = [](std::uint64_t whole, std::uint64_t each) {
    return (whole + each - 1) / each;
  };
  HeatMap map{.window = window.Within(matrix)};
  if (matrix.array.count == 0) return map;
  const Reading reading(matrix, map.window, budget);
  map.sampled = reading.sampled();
  // A sample has no more detail than this, and fewer cells are quicker to send and to draw.
  if (map.sampled) most_cells = std::min(most_cells, budget.chunks);
  map.cell_rows = parts(map.window.rows, most_cells);
  map.cell_columns = parts(map.window.columns, most_cells);
  map.height = parts(map.window.rows, map.cell_rows);
  map.width = parts(map.window.columns, map.cell_columns);

  const bool peak = matrix.reference || scale == Scale::kLogarithmic;
  Reducer reducer(matrix, map, peak);
  reading.ForEachRun([&](const NumberRun& run) { reducer.Take(run); });
  if (map.sampled) FillIn(reducer.sums, map.width);

  map.low = HUGE_VAL;
  map.high = -HUGE_VAL;
  map.cells.reserve(reducer.sums.size());
  for (Sum& sum : reducer.sums) {
    const std::uint8_t cell = sum.nan                                     ? HeatMap::kNan
                              : sum.infinity || !std::isfinite(sum.value) ? HeatMap::kInfinity
                              : sum.missing                               ? HeatMap::kMissing
                              : sum.count == 0                            ? HeatMap::kOutside
                              : peak && sum.value == 0                    ? HeatMap::kZero
                                                                          : HeatMap::Cell{};
    map.cells.push_back(cell);
    if (cell != 0) continue;
    if (!peak) sum.value /= sum.count;
    if (scale == Scale::kLogarithmic) sum.value = std::log10(std::abs(sum.value));
    map.low = std::min(map.low, sum.value);
    map.high = std::max(map.high, sum.value);
  }
  if (map.low > map.high) map.low = map.high = 0;
  // Halved, since the range of doubles is too wide for a double.
  const double range = (map.high / 2) - (map.low / 2);
  for (std::size_t i = 0; i < map.cells.size(); ++i) {
    if (map.cells[i] != 0) continue;
    const double share = range > 0 ? ((reducer.sums[i].value / 2) - (map.low / 2)) / range : 0.5;
    map.cells[i] = static_cast<std::uint8_t>(std::lrint(share * (HeatMap::kLevels - 1)));
  }
  map.focus = FocusOf(map, matrix);
  return map;
}

}  // namespace warptape::viewer
