// The viewer's answers about a whole tape, its timeline and one stop.
#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>
#include <unordered_map>

#include "cli/info.h"
#include "cli/view_api.h"
#include "cli/wording.h"
#include "inspect/abridged.h"
#include "inspect/arguments.h"
#include "inspect/kernel_times.h"
#include "inspect/run_facts.h"
#include "inspect/text.h"
#include "inspect/viewer/search.h"
#include "inspect/viewer/stop_facts.h"
#include "inspect/viewer/strip.h"

namespace warptape::cli {
namespace {

using viewer::Axis;
using viewer::Direction;
using viewer::Moment;
using viewer::Outline;
using viewer::Strip;

constexpr std::size_t kMostListed = 50;
constexpr std::size_t kMostUsedBuffers = 20;
constexpr std::size_t kMostMatchesOfAKind = 12;

Json StretchJson(viewer::Stretch stretch) { return Json::Array({stretch.begin, stretch.end}); }

Json DurationJson(const Outline::Entry& entry) {
  return entry.timed != 0 ? Json(std::uint64_t{entry.duration}) : Json();
}

Json SpanJson(const Strip::Span& span, std::string_view name, const Moment& moment) {
  return Json::Object({{"stretch", StretchJson(span.stretch)},
                       {"name", Abridged(name)},
                       {"count", span.count},
                       {"moment", MomentJson(moment)}});
}

// Each activity's colour. A kernel has the same in both tapes, although B may run others first.
std::vector<std::size_t> PlottedSeries(const Question& question) {
  std::unordered_map<std::string_view, std::size_t> numbers;
  std::vector<std::size_t> series;
  for (std::size_t side = kA; side <= question.side; ++side) {
    series.clear();
    for (const Outline::Activity& each :
         question.session.outline(side, question.budget).activities) {
      series.push_back(numbers.try_emplace(each.name, numbers.size()).first->second);
    }
  }
  return series;
}

Json StreamJson(const Outline& outline, const std::vector<std::size_t>& series, std::size_t row,
                const Strip::Row& spans) {
  const bool rest = row + 1 == Strip::kMostStreams && outline.streams.size() > row + 1;
  const auto span_json = [&](const Strip::Span& span) {
    const Outline::Entry& entry = outline.entries[span.item];
    const Outline::Activity& activity = outline.activities[entry.activity];
    Json json = SpanJson(span, activity.short_name, outline.EndOf(OperationId{span.item}));
    json.Set("duration", DurationJson(entry));
    if (activity.is_launch) json.Set("series", series[entry.activity]);
    return json;
  };
  return Json::Object({{"name", rest ? fmt::format("{} more", outline.streams.size() - row)
                                     : fmt::format("stream {}", outline.streams[row])},
                       {"spans", Json::ArrayOf(spans, span_json)}});
}

Json HaltSpanJson(const Outline& outline, const Strip::Span& span) {
  const Outline::Halt& halt = outline.halts[span.item];
  const std::span<const Outline::Halt> near = outline.HaltsIn(halt.moment.operation);
  Json json = SpanJson(span, halt.location, halt.moment);
  json.Set("kind", NameOf(halt.kind));
  json.Set("share",
           static_cast<double>(&halt - near.data() + 1) / static_cast<double>(near.size() + 1));
  return json;
}

std::set<BufferId> ChangedBuffers(const StopView& stop) {
  std::set<BufferId> changed;
  for (const auto change : stop.stop->getChanges()) changed.insert(BufferId{change.getBuffer()});
  return changed;
}

// Gives the live buffers that the operation changed, and then those that it was only given.
std::vector<BufferId> AddArguments(const Question& question, const StopView& stop,
                                   const std::set<BufferId>& changed, Json& json) {
  std::vector<BufferId> used(changed.begin(), changed.end());
  std::set<BufferId> given;
  const auto note = [&](const BufferState* buffer) {
    if (buffer == nullptr || changed.contains(buffer->id)) return;
    if (given.insert(buffer->id).second) used.push_back(buffer->id);
  };
  std::optional<std::string> best;
  const auto argument_json = [&](const viewer::ShownArgument& each) {
    const bool written = each.buffer != nullptr && changed.contains(each.buffer->id);
    note(each.buffer);
    if (!best && each.buffer != nullptr && (written || changed.empty())) best = each.name;
    return Json::Object({{"name", each.name},
                         {"source_name", each.source_name},
                         {"type", Abridged(each.type)},
                         {"value", each.value},
                         {"is_pointer", each.buffer != nullptr},
                         {"changed", written}});
  };
  const std::vector<Argument> arguments = question.session.Arguments(question.side, stop);
  json.Set("arguments", Json::ArrayOf(viewer::ShownArguments(arguments, stop), argument_json));
  if (stop.operation->isCopy()) {
    note(stop.state.Containing(DeviceAddress{stop.operation->getCopy().getFrom().getAddress()}));
  }
  const auto& live = stop.state.buffers();
  if (!best && !live.empty()) {
    best = std::to_string(Number(used.empty() ? live.begin()->first : used.front()));
  }
  json.Set("default_buffer", best);
  return used;
}

// One page of the live buffers, from the number `list` on. Where there are more pages, those that
// the operation used are also listed apart.
void AddBuffers(const Question& question, const StopView& stop, const std::set<BufferId>& changed,
                std::span<const BufferId> used, Json& json) {
  const auto& live = stop.state.buffers();
  const auto page = static_cast<std::ptrdiff_t>(question.detail.buffers);
  const auto buffer_json = [&](const BufferState& buffer) {
    return Json::Object({{"id", Number(buffer.id)},
                         {"label", Abridged(FormatPlace(*buffer.allocation, 0))},
                         {"kind", NameOf(buffer.allocation->getKind())},
                         {"address", Hex(Number(buffer.address))},
                         {"size", buffer.size},
                         {"recorded", WasRead(stop, buffer)},
                         {"changed", changed.contains(buffer.id)}});
  };
  const auto from = std::min<std::uint64_t>(question.Whole("list").value_or(0), UINT32_MAX);
  const auto end = std::ranges::next(live.lower_bound(BufferId(from)), page, live.end());
  const auto begin = std::ranges::prev(end, page, live.begin());
  const auto earlier = std::ranges::prev(begin, page, live.begin());
  json.Set("buffers", Json::ArrayOf(std::ranges::subrange(begin, end),
                                    [&](const auto& each) { return buffer_json(each.second); }));
  json.Set("buffer_count", live.size());
  json.Set("earlier_buffers", earlier != begin ? Json(Number(earlier->first)) : Json());
  json.Set("later_buffers", end != live.end() ? Json(Number(end->first)) : Json());
  if (std::ssize(live) <= page) used = {};
  json.Set("used_count", used.size());
  json.Set("used_buffers", Json::ArrayOf(used.first(std::min(used.size(), kMostUsedBuffers)),
                                         [&](BufferId id) { return buffer_json(live.at(id)); }));
}

Json LaunchJson(const Definitions& definitions, schema::Operation::Reader operation) {
  if (!operation.isLaunch()) return {};
  const schema::Launch::Reader launch = operation.getLaunch();
  const schema::Kernel::Reader kernel = definitions.kernel(launch.getKernel());
  return Json::Object({{"kernel", launch.getKernel()},
                       {"symbol", AsText(kernel.getMangledName())},
                       {"grid", ToJson(launch.getGrid())},
                       {"block", ToJson(launch.getBlock())},
                       {"shared_memory", std::uint64_t{launch.getDynamicSharedMemory()} +
                                             kernel.getStaticSharedMemory()},
                       {"registers", kernel.getRegisters()}});
}

Json NestedJson(const Definitions& definitions, OperationId operation) {
  Json names = Json::Array();
  const auto found = definitions.nested_launches.find(operation);
  if (found == definitions.nested_launches.end()) return names;
  const auto children = found->second.getLaunches();
  for (unsigned i = 0; i < std::min<std::size_t>(children.size(), kMostListed); ++i) {
    names.Push(Abridged(AsText(children[i].getName())));
  }
  if (children.size() > kMostListed)
    names.Push("and " + Grouped(children.size() - kMostListed) + " more");
  return names;
}

Json MovesJson(const Outline& outline, const Moment& from) {
  const auto end = [&](Direction direction) {
    const std::optional<Moment> last = outline.Last(direction);
    return last == from ? Json() : MomentJson(last);
  };
  return Json::Object({{"previous", MomentJson(outline.Step(from, Direction::kBack))},
                       {"next", MomentJson(outline.Step(from, Direction::kForward))},
                       {"previous_alike", MomentJson(outline.NextAlike(from, Direction::kBack))},
                       {"next_alike", MomentJson(outline.NextAlike(from, Direction::kForward))},
                       {"previous_halt", MomentJson(outline.NextHalt(from, Direction::kBack))},
                       {"next_halt", MomentJson(outline.NextHalt(from, Direction::kForward))},
                       {"first", end(Direction::kBack)},
                       {"last", end(Direction::kForward)}});
}

Json MatchJson(const viewer::Match& match) {
  return Json::Object({{"kind", match.kind},
                       {"name", Abridged(match.name)},
                       {"count", match.count},
                       {"moment", MomentJson(match.next)}});
}

}  // namespace

Json StartAnswer(const Question& question) {
  Json tapes = Json::Array();
  for (std::size_t side = 0; side < question.session.size(); ++side) {
    const Tape& tape = question.session.tape(side);
    const std::optional<StopView> fatal = FatalStop(tape);
    tapes.Push(Json::Object(
        {{"name", tape.name()},
         {"complete", tape.complete()},
         {"failure", fatal ? MomentJson(Moment{fatal->operation_id, fatal->id}) : Json()}}));
  }
  return Json::Object(
      {{"tapes", tapes}, {"compares", question.session.size() == 2}, {"has_stops", true}});
}

Json InfoAnswer(const Question& question) {
  const Definitions& facts = question.tape().definitions();
  Json json = InfoJson(question.tape());
  json.Set("size", question.tape().file().size());
  json.Set("command_line", CommandLine(facts.run));
  json.Set("started_ms", facts.run.getStartedAt() / 1'000'000);
  json.Set("ended", facts.ending ? Json(EndingOf(*facts.ending)) : Json());
  return json;
}

Json KernelsAnswer(const Question& question) {
  const Outline& outline = question.outline();
  std::vector<std::vector<std::uint64_t>> durations(outline.activities.size());
  for (const Outline::Entry& entry : outline.entries) {
    if (entry.timed != 0) durations[entry.activity].push_back(entry.duration);
  }
  // Each with its place among the activities.
  std::vector<std::pair<KernelTime, std::size_t>> kernels;
  for (std::size_t i = 0; i < durations.size(); ++i) {
    const Outline::Activity& activity = outline.activities[i];
    if (activity.is_launch) kernels.emplace_back(Summarise({}, activity.count, durations[i]), i);
  }
  std::ranges::stable_sort(kernels, std::greater(), [](auto& each) { return each.first.total; });
  const std::size_t more = kernels.size() - std::min(kernels.size(), kMostListed);
  kernels.resize(kernels.size() - more);
  const std::vector<std::size_t> series = PlottedSeries(question);
  const auto kernel_json = [&](const auto& each) {
    const auto& [time, place] = each;
    const Outline::Activity& activity = outline.activities[place];
    return Json::Object({{"name", Abridged(activity.name)},
                         {"series", series[place]},
                         {"first", MomentJson(outline.EndOf(activity.first))},
                         {"launches", time.launches},
                         {"timed", time.timed},
                         {"median", time.median},
                         {"total", time.total}});
  };
  return Json::Object({{"kernels", Json::ArrayOf(kernels, kernel_json)},
                       {"more", more},
                       {"distortions", Json::ArrayOf(outline.distortions)}});
}

Json TimelineAnswer(const Question& question) {
  const Outline& outline = question.outline();
  const Axis axis = question.Text("axis") == "time" ? Axis::kTime : Axis::kOrder;
  const std::uint64_t extent = Extent(outline, axis).end;
  const Strip strip = StripOf(
      outline, axis, {question.Whole("from").value_or(0), question.Whole("to").value_or(extent)},
      question.detail.spans);
  const auto range_json = [&](const Strip::Span& span) {
    const Outline::Range& range = outline.ranges[span.item];
    return SpanJson(span, outline.range_names[range.name], outline.EndOf(OperationId{range.begin}));
  };
  const auto gap_json = [&](const Gap& gap) {
    const std::uint64_t begin = StretchOf(outline, axis, gap.from).begin;
    // Only missing state casts doubt on all that follows.
    const bool lasts = gap.subject == schema::Gap::Subject::STATE;
    return Json::Object({{"stretch", StretchJson({begin, lasts ? extent : begin})},
                         {"name", gap.reason},
                         {"kind", "gap"},
                         {"count", 1}});
  };
  const std::vector<std::size_t> series = PlottedSeries(question);
  std::size_t row = 0;
  return Json::Object(
      {{"extent", extent},
       {"timed", outline.duration != 0},
       {"has_halts", !outline.halts.empty()},
       {"ranges", Json::ArrayOf(strip.ranges,
                                [&](const auto& each) { return Json::ArrayOf(each, range_json); })},
       {"streams",
        Json::ArrayOf(strip.streams,
                      [&](const auto& each) { return StreamJson(outline, series, row++, each); })},
       {"halts",
        Json::ArrayOf(strip.halts, [&](const auto& each) { return HaltSpanJson(outline, each); })},
       {"gaps", Json::ArrayOf(question.tape().definitions().gaps, gap_json)}});
}

Json StopAnswer(const Question& question) {
  const Moment moment = question.moment();
  const Outline& outline = question.outline();
  const Definitions& definitions = question.tape().definitions();
  const std::shared_ptr<const StopView> stop = question.session.View(question.side, moment);
  const Outline::Entry& entry = outline.entries.at(Number(moment.operation));
  const Outline::Activity& activity = outline.activities[entry.activity];
  const std::string name = Describe(definitions, *stop->operation);
  const bool halt = IsHalt(*stop->stop);
  const std::span<const Outline::Halt> halts = outline.HaltsIn(moment.operation);
  const auto halt_json = [](const Outline::Halt& each) {
    Json json = MomentJson(each.moment);
    json.Set("kind", NameOf(each.kind));
    json.Set("location", Abridged(each.location));
    return json;
  };
  Json json = Json::Object(
      {{"operation", Number(moment.operation)},
       {"stop", MomentJson(moment)["stop"]},
       {"kind", halt ? HaltKindOf(*stop) : KindOf(*stop->operation)},
       {"name", Abridged(name)},
       {"full_name", Abridged(name) != name ? Json(name) : Json()},
       {"is_launch", activity.is_launch},
       {"is_halt", halt},
       {"ordinal", entry.ordinal},
       {"count", activity.count},
       {"stream", stop->operation->getStream()},
       {"stream_row", entry.stream},
       {"duration", DurationJson(entry)},
       {"stretch",
        Json::Object({{"order", StretchJson(StretchOf(outline, Axis::kOrder, moment.operation))},
                      {"time", StretchJson(StretchOf(outline, Axis::kTime, moment.operation))}})},
       {"ranges",
        Json::ArrayOf(outline.RangesAround(moment.operation, stop->operation->getThread()))},
       {"callers",
        CallSite{.stack = HostStackOf(question.tape(), stop->operation->getHostStack())}.Callers()},
       {"launch", LaunchJson(definitions, *stop->operation)},
       {"nested", NestedJson(definitions, moment.operation)},
       {"halts", Json::ArrayOf(halts.first(std::min(halts.size(), kMostListed)), halt_json)},
       {"has_shared_memory", stop->stop->getHalt().getSharedMemory().size() != 0},
       {"doubts", Json::ArrayOf(viewer::DoubtsAbout(*stop))},
       {"moves", MovesJson(outline, moment)}});
  const std::set<BufferId> changed = ChangedBuffers(*stop);
  const std::vector<BufferId> used = AddArguments(question, *stop, changed, json);
  AddBuffers(question, *stop, changed, used, json);
  return json;
}

Json SearchAnswer(const Question& question) {
  const std::string text = question.Text("text").value_or("");
  const Moment moment = question.moment();
  const Outline& outline = question.outline();
  Json matches = Json::Array();
  std::string digits = text;
  std::erase(digits, ',');
  const std::optional<std::uint64_t> number = ParseNumber(digits);
  const auto add_numbered = [&](std::string_view kind, const Moment& found) {
    const Outline::Entry& entry = outline.entries.at(Number(found.operation));
    matches.Push(MatchJson({kind, outline.activities[entry.activity].name, 1, found}));
  };
  if (number && *number < question.tape().counts().stops) {
    const StopId stop{*number};
    add_numbered("stop", {question.tape().EventsAt(stop).operation_id(), stop});
  }
  if (number && *number < outline.entries.size()) {
    add_numbered("operation", outline.EndOf(OperationId{*number}));
  }
  const OperationId next{Number(moment.operation) + 1};
  for (const viewer::Match& match : Search(outline, text, next, kMostMatchesOfAKind)) {
    matches.Push(MatchJson(match));
  }
  const std::shared_ptr<const StopView> stop = question.view();
  for (std::size_t found = 0; const auto& [id, buffer] : stop->state.buffers()) {
    const std::string label = FormatPlace(*buffer.allocation, 0);
    const bool inside = number && *number - Number(buffer.address) < buffer.size;
    if (!viewer::Mentions(label, text) && !inside) continue;
    Json match = MatchJson({"buffer", label, 1, moment});
    match.Set("buffer", std::to_string(Number(id)));
    matches.Push(match);
    if (++found == kMostMatchesOfAKind) break;
  }
  return Json::Object({{"matches", matches}});
}

}  // namespace warptape::cli
