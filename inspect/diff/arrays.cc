#include "inspect/diff/arrays.h"

#include <fmt/ranges.h>

#include "inspect/arguments.h"
#include "inspect/debug_types.h"
#include "inspect/text.h"

namespace warptape {
namespace {

std::uint64_t BytesIn(const Array& array) { return array.count * array.type.size; }

// Adds to the report's one divergence.
void CompareArrays(const Array& a, const Array& b, const std::string& label, const Rules& rules,
                   const Both<std::optional<StepName>>& stops, Report& report) {
  const Settings settings = rules.For({}, a.name, b.name);
  if (settings.ignore) {
    ++report.ignored;
    return;
  }
  const Array& typed = a.inferred ? b : a;
  Comparison comparison{.a = {a.contents, a.start},
                        .b = {b.contents, b.start},
                        .size = BytesIn(a),
                        .type = settings.type,
                        .tolerance = settings.tolerance};
  if (!comparison.type) comparison.type = typed.inferred ? rules.undeclared_type : typed.type;
  const Shape& shape = !settings.shape.empty() ? settings.shape
                       : a.shape.size() > 1    ? a.shape
                                               : b.shape;
  BufferDifference found{a.name, label, BytesIn(a), shape, Compare(comparison)};
  const Difference& difference = found.difference;
  report.errors.Add(difference.errors);
  if (difference.missing) report.doubts.push_back(label + ": " + difference.missing->reason);
  if (difference.count == 0) {
    report.tolerated += difference.errors.differing != 0 ? 1 : 0;
    return;
  }
  if (report.divergences.empty()) report.divergences.push_back({.steps = stops});
  report.divergences.front().buffers.push_back(std::move(found));
}

void CheckFit(const Both<ArraySide>& sides) {
  const Array& a = sides[kA].array;
  const Array& b = sides[kB].array;
  const bool typed = !a.inferred && !b.inferred;
  const bool shaped = a.shape.size() > 1 && b.shape.size() > 1;
  if (BytesIn(a) == BytesIn(b) && (!typed || a.type.name == b.type.name) &&
      (!shaped || a.shape == b.shape)) {
    return;
  }
  const auto describe = [](const ArraySide& side) {
    const Array& array = side.array;
    return fmt::format("{} has {}[{}]", side.source, array.type.name,
                       fmt::join(array.shape.empty() ? Shape{array.count} : array.shape, ","));
  };
  throw Error(ErrorKind::kUsage, "{}, but {}. See --as, --offset and --count.", describe(sides[kA]),
              describe(sides[kB]));
}

}  // namespace

StepName NameOfStop(const Tape& tape, const StopView& stop) {
  return {.stop = stop.id,
          .operation = stop.operation_id,
          .what = Describe(tape.definitions(), *stop.operation)};
}

Report DiffArrays(const Both<ArraySide>& sides, const Rules& rules) {
  CheckFit(sides);
  Report report{.names = {sides[kA].source, sides[kB].source}};
  const Array& a = sides[kA].array;
  if (a.count == 0) report.doubts.emplace_back("there are no elements to compare");
  CompareArrays(a, sides[kB].array, a.name, rules, {sides[kA].stop, sides[kB].stop}, report);
  return report;
}

Report DiffStops(const Tape& tape, Both<StopId> stops, const Rules& rules) {
  const Both<StopView> views{tape.At(stops[kA]), tape.At(stops[kB])};
  const Both<std::optional<StepName>> names{NameOfStop(tape, views[kA]),
                                            NameOfStop(tape, views[kB])};
  Report report{.names = {tape.name(), tape.name()}};
  DebugTypes types(tape);
  std::uint64_t common = 0;
  for (const auto& [id, buffer] : views[kA].state.buffers()) {
    const BufferState* other = views[kB].state.Find(id);
    if (other == nullptr) continue;
    ++common;
    const std::string label = FormatPlace(*buffer.allocation, 0);
    if (!WasRead(views[kA], buffer) || !WasRead(views[kB], *other)) {
      report.doubts.push_back(label + " was not read at both stops");
    } else if (buffer.current != other->current) {
      Both<Array> arrays;
      for (const std::size_t side : kSides) {
        arrays[side] =
            SelectArray(tape, views[side], {.buffer = std::to_string(Number(id))}, &types);
        // All of its bytes, even where they are no whole number of elements.
        if (BytesIn(arrays[side]) != buffer.size) {
          arrays[side] = SelectArray(tape, views[side], {arrays[side].name, "u8"}, &types);
        }
      }
      if (buffer.allocation->getName().size() != 0) arrays[kA].name = label;
      CompareArrays(arrays[kA], arrays[kB], label, rules, names, report);
    }
  }
  if (common == 0) report.doubts.emplace_back("no buffer is live at both stops");
  const std::uint64_t lone =
      views[kA].state.buffers().size() + views[kB].state.buffers().size() - (2 * common);
  if (lone != 0)
    report.notes.push_back(Counted(lone, "buffer") + " lived at only one of the stops");
  return report;
}

}  // namespace warptape
