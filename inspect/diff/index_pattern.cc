#include "inspect/diff/index_pattern.h"

#include <fmt/format.h>

#include <numeric>

#include "inspect/text.h"

namespace warptape {
namespace {

std::string Ordinal(std::uint64_t number) {
  const std::uint64_t digit = number % 100 / 10 == 1 ? 0 : number % 10;
  return Grouped(number) + (digit == 1 ? "st" : digit == 2 ? "nd" : digit == 3 ? "rd" : "th");
}

}  // namespace

void IndexPattern::Add(std::uint64_t first, std::span<const std::uint8_t> marks) {
  const std::string_view text(reinterpret_cast<const char*>(marks.data()), marks.size());
  for (std::size_t begin = text.find('\1'); begin != std::string_view::npos;) {
    if (!regular_ && stride_ == 1) {
      // Nothing is left to learn but where they end.
      end_ = first + text.rfind('\1') + 1;
      return;
    }
    const std::size_t end = std::min(text.find('\0', begin), text.size());
    AddRun(first + begin, first + end);
    begin = text.find('\1', end);
  }
}

void IndexPattern::AddRun(std::uint64_t begin, std::uint64_t end) {
  if (end_ == 0) {
    first_ = begin_ = begin;
  } else if (begin != end_) {
    if (period_ == 0) {
      length_ = end_ - begin_;
      period_ = begin - begin_;
    }
    regular_ = regular_ && end_ - begin_ == length_ && begin - begin_ == period_;
    if (stride_ != begin - begin_) stride_ = std::gcd(stride_, begin - begin_);
    begin_ = begin;
  }
  end_ = end;
  if (end_ - begin_ > 1) stride_ = 1;
  // The last run may be cut short, but not be longer.
  if (period_ != 0 && end_ - begin_ > length_) regular_ = false;
}

std::string IndexPattern::Describe() const {
  if (first_ == last()) return fmt::format("at {}", first_);
  if (period_ == 0) return fmt::format("all from {} to {}", first_, last());
  const std::string range = fmt::format("from {} to {}", first_, last());
  const bool two_runs = begin_ - first_ == period_;
  if (two_runs && stride_ != 1) return fmt::format("at {} and {}", first_, last());
  if (regular_ && length_ == 1) return fmt::format("every {} {}", Ordinal(period_), range);
  if (regular_) return fmt::format("{} in every {} {}", Grouped(length_), Grouped(period_), range);
  if (stride_ > 1) return fmt::format("some of every {} {}", Ordinal(stride_), range);
  return "scattered " + range;
}

}  // namespace warptape
