#include "recorder/collector/variable_places.h"

#include <algorithm>
#include <ranges>

#include "formats/dwarf.h"
#include "formats/dwarf_cursor.h"

namespace warptape::collector {
namespace {

using Place = VariablePlaces::Place;

// nvcc spells a PTX register's name in the bytes of its number.
std::string NameOfPlace(ByteView expression) {
  constexpr std::uint64_t kInRegister = 0x90;
  DwarfCursor cursor{expression};
  if (cursor.done() || cursor.Fixed(1) != kInRegister) return std::string(AsText(expression));
  std::string name;
  for (std::uint64_t number = cursor.Leb128(); number != 0; number >>= 8) {
    name.insert(name.begin(), static_cast<char>(number));
  }
  return cursor.done() ? name : std::string(AsText(expression));
}

std::vector<Place> ReadPlaces(DwarfCursor cursor) {
  std::vector<Place> places;
  for (;;) {
    Place place{.begin = cursor.Fixed(8), .end = cursor.Fixed(8)};
    if (place.begin == 0 && place.end == 0) return places;
    place.where = NameOfPlace(cursor.Take(cursor.Fixed(2)));
    places.push_back(std::move(place));
  }
}

// The jumps and copies of one function's PTX, by line.
class Flow {
 public:
  Flow(const CodeMap& map, const CodeMap::Function& function) {
    const std::string ptx = map.PtxOf(function);
    const std::uint32_t first = map.PtxLineAt(function.address);
    std::uint32_t number = 0;
    for (const auto line : std::views::split(ptx, '\n')) {
      if (++number < first) continue;
      const std::vector<std::string> words = WordsIn({line.begin(), line.end()});
      if (std::ranges::count(words, ".entry") + std::ranges::count(words, ".func") != 0 &&
          number > first)
        break;
      if (words.size() == 3 && words[0].starts_with("mov.")) copies_.emplace(words[1], words[2]);
      for (const std::string& word : words) {
        if (!word.starts_with("$L__BB")) continue;
        if (word.ends_with(':')) {
          labels_[word.substr(0, word.size() - 1)] = number;
        } else {
          jumps_.emplace_back(number, word);
        }
      }
    }
  }

  // The lines that jump to a label after the line `from`, and not after `to`.
  [[nodiscard]] std::vector<std::uint32_t> JumpsInto(std::uint32_t from, std::uint32_t to) const {
    std::vector<std::uint32_t> lines;
    for (const auto& [line, target] : jumps_) {
      const auto label = labels_.find(target);
      if (label != labels_.end() && label->second > from && label->second <= to)
        lines.push_back(line);
    }
    return lines;
  }

  [[nodiscard]] bool IsCopy(const std::string& copy, const std::string& original) const {
    return copy == original || copies_.contains({copy, original});
  }

 private:
  static std::vector<std::string> WordsIn(std::string_view line) {
    constexpr std::string_view kSeparators = " \t,;";
    std::vector<std::string> words;
    for (std::size_t at = 0;
         (at = line.find_first_not_of(kSeparators, at)) != std::string_view::npos;) {
      at += words.emplace_back(line.substr(at, line.find_first_of(kSeparators, at) - at)).size();
    }
    return words;
  }

  std::map<std::string, std::uint32_t> labels_;
  std::vector<std::pair<std::uint32_t, std::string>> jumps_;
  std::set<std::pair<std::string, std::string>> copies_;
};

}  // namespace

VariablePlaces::VariablePlaces(const CodeMap& map) : map_(map) {
  try {
    const Bytes lists = map.Relocated(".debug_loc");
    if (lists.empty()) return;
    const auto entries =
        ReadDwarf(map.elf().Contents(".debug_info"), map.elf().Contents(".debug_abbrev"));
    for (const auto& [offset, entry] : entries) {
      if (!entry.places) continue;
      // An inlined function's variable has its name in the entry that it is a copy of.
      const auto origin = entry.name.empty() ? entries.find(entry.type) : entries.end();
      variables_.push_back({.name = origin != entries.end() ? origin->second.name : entry.name,
                            .places = ReadPlaces({lists, *entry.places})});
    }
  } catch (const Error&) {
    return;
  }
}

const std::set<std::string>& VariablePlaces::InDoubtAt(std::uint64_t address) {
  const auto [names, is_new] = in_doubt_.try_emplace(address);
  const CodeMap::Function* function = map_.Holding(address);
  if (!is_new || function == nullptr || variables_.empty()) return names->second;
  const Flow flow(map_, *function);
  for (const Variable& variable : variables_) {
    const auto said = std::ranges::find_if(variable.places, [&](const Place& place) {
      return place.begin <= address && address < place.end;
    });
    if (said == variable.places.end()) continue;
    for (const std::uint32_t line :
         flow.JumpsInto(map_.PtxLineAt(said->begin), map_.PtxLineAt(address))) {
      // On a path that has not set it yet, it has no right value.
      const Place* there = nullptr;
      for (const Place& place : variable.places) {
        if (map_.PtxLineAt(place.begin) <= line) there = &place;
      }
      if (there != nullptr && !flow.IsCopy(there->where, said->where))
        names->second.insert(variable.name);
    }
  }
  return names->second;
}

}  // namespace warptape::collector
