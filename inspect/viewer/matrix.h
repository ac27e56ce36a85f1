// An array laid out in rows, or its difference from another, as numbers to draw.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "inspect/array.h"
#include "inspect/viewer/budget.h"

namespace warptape::viewer {

struct Matrix {
  Array array;
  // With it, the numbers are `array` minus this, which has the same type and count.
  std::optional<Array> reference;
  // What the two held when they were allocated. An element that both still hold is no difference.
  std::optional<std::array<Contents, 2>> fresh;
  // Which part of a struct is drawn.
  std::size_t field = 0;
  std::uint64_t columns = 1;

  [[nodiscard]] std::uint64_t rows() const { return (array.count + columns - 1) / columns; }
};

// Rows and columns of a matrix.
struct Window {
  std::uint64_t row = 0;
  std::uint64_t column = 0;
  std::uint64_t rows = UINT64_MAX;
  std::uint64_t columns = UINT64_MAX;

  // Moved, and where that is not enough shrunk, to lie inside.
  [[nodiscard]] Window Within(const Matrix& matrix) const;
};

// A run of elements. It is about a chunk long, unless all are known to be zero.
struct NumberRun {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  // Empty where they are missing, and where fingerprints show that all are zero.
  std::span<const double> numbers;
  std::optional<Gap> missing;
  // In a sample, how many runs it stands for.
  double weight = 1;
};

// Where one of the numbers is not finite, neither is `total`, and the others mean nothing.
struct Bounds {
  double total = 0;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
};

[[nodiscard]] Bounds BoundsOf(std::span<const double> numbers);

// What to read of a window. Fingerprints prove most of a sparse buffer to be zero, and of the rest
// the budget may allow only a sample.
class Reading {
 public:
  // The matrix and the budget must outlive it.
  Reading(const Matrix& matrix, const Window& window, const Budget& budget);

  [[nodiscard]] bool sampled() const { return weight_ > 1; }
  // Calls `visit` on all cores, in no order. A run may reach beyond the window's columns.
  void ForEachRun(const std::function<void(const NumberRun&)>& visit) const;

 private:
  // The first, and how many.
  using Elements = std::pair<std::uint64_t, std::uint64_t>;

  const Matrix& matrix_;
  const Budget& budget_;
  std::vector<Elements> zeros_;
  std::vector<Elements> unknown_;
  double weight_ = 1;
};

struct TableCell {
  std::uint64_t index = 0;
  // The drawn field, and in a difference, the reference's.
  std::string text;
  std::string reference;
  double number = 0;
  // The two differ, but only in what the fresh memory happened to hold.
  bool untouched = false;
  std::optional<Gap> missing;
};

// Row by row. The matrix's last row may be short.
[[nodiscard]] std::vector<std::vector<TableCell>> TableOf(const Matrix& matrix,
                                                          const Window& window);

// A row length for an array without a shape. `hint` is the width of a two-dimensional launch, or 0.
[[nodiscard]] std::uint64_t GuessColumns(std::uint64_t count, std::uint64_t hint);

}  // namespace warptape::viewer
