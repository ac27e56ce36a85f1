#include "inspect/viewer/search.h"

#include <algorithm>
#include <map>

namespace warptape::viewer {
namespace {

class Matcher {
 public:
  Matcher(std::string_view text, OperationId from, std::size_t most)
      : text_(text), from_(from), most_(most) {}

  [[nodiscard]] bool Likes(std::string_view name) const { return Mentions(name, text_); }

  // For each of `names`, the place of its match, or kNone.
  template <typename Names, typename NameOf, typename KindOf>
  std::vector<std::uint32_t> Admit(const Names& names, NameOf name_of, KindOf kind_of) {
    const std::size_t limit = matches.size() + most_;
    std::vector<std::uint32_t> places;
    for (const auto& each : names) {
      const bool liked = matches.size() < limit && Likes(name_of(each));
      places.push_back(liked ? static_cast<std::uint32_t>(matches.size()) : Outline::kNone);
      if (liked) matches.push_back({kind_of(each), name_of(each)});
    }
    return places;
  }

  // Occurrences must come in order.
  void Count(std::uint32_t place, const Moment& moment) {
    if (place == Outline::kNone) return;
    Match& match = matches[place];
    if (match.count++ == 0 || (match.next.operation < from_ && moment.operation >= from_)) {
      match.next = moment;
    }
  }

  std::vector<Match> matches;

 private:
  std::string_view text_;
  OperationId from_;
  std::size_t most_;
};

std::string NameOfHalt(const Outline::Halt& halt) {
  if (halt.line == 0) return halt.location;
  const std::string place = fmt::format("{}:{}", halt.file, halt.line);
  return place.ends_with(halt.location) ? place : fmt::format("{} at {}", halt.location, place);
}

}  // namespace

bool Mentions(std::string_view name, std::string_view text) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c | 0x20 : c; };
  return !std::ranges::search(name, text, {}, lower, lower).empty();
}

std::vector<Match> Search(const Outline& outline, std::string_view text, OperationId from,
                          std::size_t most) {
  Matcher matcher(text, from, most);
  const auto activities = matcher.Admit(
      outline.activities, [](const auto& each) -> const std::string& { return each.name; },
      [](const auto& each) { return each.is_launch ? "kernel" : "operation"; });
  for (std::uint64_t i = 0; i < outline.entries.size(); ++i) {
    matcher.Count(activities[outline.entries[i].activity], {OperationId{i}});
  }
  const auto ranges =
      matcher.Admit(outline.range_names, std::identity(), [](const auto&) { return "range"; });
  for (const Outline::Range& range : outline.ranges) {
    matcher.Count(ranges[range.name], {OperationId{range.begin}});
  }
  std::map<std::string, std::uint32_t> places;
  for (const Outline::Halt& halt : outline.halts) {
    const std::string name = NameOfHalt(halt);
    if (!places.contains(name)) {
      if (places.size() == most || !matcher.Likes(name)) continue;
      places[name] = static_cast<std::uint32_t>(matcher.matches.size());
      matcher.matches.push_back({"halt", name});
    }
    matcher.Count(places[name], halt.moment);
  }

  std::erase_if(matcher.matches, [](const Match& match) { return match.count == 0; });
  for (Match& match : matcher.matches) {
    if (!match.next.stop) match.next = outline.EndOf(match.next.operation);
  }
  return std::move(matcher.matches);
}

}  // namespace warptape::viewer
