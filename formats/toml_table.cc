#include "formats/toml_table.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

#include "formats/file.h"

// The parser asserts, or with NDEBUG assumes, that a key follows each `[`. Past that it has an
// error for a line such as `[größe]`.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace warptape {
namespace {

// A suite of 100,000 cases is smaller. A larger file is a tape or a program, given by mistake.
constexpr std::uint64_t kLargestFile = std::uint64_t{16} << 20;

constexpr std::string_view kBackslashRemedy = "Write a path with / or in 'single quotes'";

// For a line that the parser refuses: what it holds, and what to do about that.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kRemedies = {{
    {{"\0", 1}, "Save it as UTF-8; it looks like UTF-16"},
    {"\r", "Save it with Unix or Windows line ends"},
    {"```", "Remove the code fence"},
    {"\xc2\xa0", "Replace the no-break space"},
    {"\xe2\x80\x9c", "Use straight quotes"},
    {"\xe2\x80\x98", "Use straight quotes"},
    {"\\", kBackslashRemedy},
}};

std::string RemedyFor(const toml::parse_error& error, std::string_view text) {
  for (auto number = error.source().begin.line; number > 1; --number) {
    text.remove_prefix(text.find('\n') + 1);
  }
  std::string_view line = text.substr(0, text.find('\n'));
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (error.description().find("utf-8") != std::string_view::npos) return ". Save it as UTF-8.";
  for (const auto& [sign, remedy] : kRemedies) {
    if (line.find(sign) != std::string_view::npos) return fmt::format(". {}.", remedy);
  }
  return "";
}

// `b` is in lower case, and `a` counts as if it were.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char given : a) {
    const auto letter = static_cast<char>(std::tolower(static_cast<unsigned char>(given)));
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::optional<std::uint64_t> AsCount(const toml::node& node) {
  const std::optional<std::int64_t> value = node.value_exact<std::int64_t>();
  return value >= 0 ? std::optional<std::uint64_t>(*value) : std::nullopt;
}

// Turns a conversion of one value into that of an array of them.
template <typename Convert>
auto EachAs(Convert convert) {
  using Items = std::vector<typename std::invoke_result_t<Convert, const toml::node&>::value_type>;
  return [convert](const toml::node& node) -> std::optional<Items> {
    if (!node.is_array()) return {};
    Items items;
    for (const toml::node& element : *node.as_array()) {
      const auto item = convert(element);
      if (!item) return {};
      items.push_back(*item);
    }
    return items;
  };
}

}  // namespace

struct TomlTable::Node {
  [[nodiscard]] std::string Where(const toml::node& node) const {
    return fmt::format("{}:{}", file, node.source().begin.line);
  }

  [[nodiscard]] Error Problem(std::string_view key, std::string_view what) const {
    const toml::node* node = table->get(key);
    return {ErrorKind::kUsage, "{}: {}", Where(node != nullptr ? *node : *table), what};
  }

  template <typename Convert>
  auto Get(std::string_view key, std::string_view expected, Convert convert) const {
    const toml::node* node = table->get(key);
    if (node == nullptr) return decltype(convert(*node))();
    auto value = convert(*node);
    if (!value) throw Problem(key, fmt::format("'{}' must be {}", key, expected));
    return value;
  }

  // No command line or path can hold a NUL.
  [[nodiscard]] auto AsString(std::string_view key) const {
    return [this, key](const toml::node& node) {
      std::optional<std::string> text = node.value_exact<std::string>();
      if (!text || text->find('\0') == std::string::npos) return text;
      throw Problem(key, fmt::format("'{}' holds a NUL character", key));
    };
  }

  [[nodiscard]] auto AsTable() const {
    return [this](const toml::node& node) -> std::optional<TomlTable> {
      if (!node.is_table()) return {};
      return TomlTable(std::make_shared<const Node>(Node{file, {table, node.as_table()}}));
    };
  }

  std::string file;
  // It keeps the whole document alive.
  std::shared_ptr<const toml::table> table;
};

TomlTable TomlTable::Load(const std::filesystem::path& path) {
  const File file = File::Open(path);
  if (file.size() > kLargestFile) {
    throw Error(ErrorKind::kUsage, "{} is too large for a TOML file: the limit is {} MiB",
                file.name(), kLargestFile >> 20);
  }
  const Bytes text = file.ReadAll();
  try {
    const auto root = std::make_shared<const toml::table>(toml::parse(AsText(text)));
    return TomlTable(std::make_shared<const Node>(Node{file.name(), root}));
  } catch (const toml::parse_error& error) {
    throw Error(ErrorKind::kUsage, "{}:{}: {}{}", file.name(), error.source().begin.line,
                error.description(), RemedyFor(error, AsText(text)));
  }
}

void TomlTable::AllowOnly(std::initializer_list<std::string_view> keys) const {
  for (const auto& [entry, value] : *node_->table) {
    const std::string_view key = entry.str();
    const std::string_view nearest = std::ranges::min(
        keys, {}, [&](std::string_view known) { return EditDistance(key, known); });
    if (nearest == key) continue;
    throw Problem(key, fmt::format("'{}' is not a key here. The nearest is '{}'.", key, nearest));
  }
}

std::vector<std::string> TomlTable::Keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : *node_->table) keys.emplace_back(key.str());
  return keys;
}

std::optional<bool> TomlTable::Bool(std::string_view key) const {
  return node_->Get(key, "true or false",
                    [](const toml::node& node) { return node.value_exact<bool>(); });
}

std::optional<double> TomlTable::Real(std::string_view key) const {
  return node_->Get(key, "a number", [](const toml::node& node) { return node.value<double>(); });
}

std::optional<std::uint64_t> TomlTable::Count(std::string_view key) const {
  return node_->Get(key, "a whole number from 0 up", AsCount);
}

std::optional<std::vector<std::uint64_t>> TomlTable::Counts(std::string_view key) const {
  return node_->Get(key, "an array of whole numbers, such as [2, 3]", EachAs(AsCount));
}

std::optional<std::string> TomlTable::String(std::string_view key) const {
  return node_->Get(key, "a string in quotes", node_->AsString(key));
}

std::optional<std::vector<std::string>> TomlTable::Strings(std::string_view key) const {
  return node_->Get(key, "an array of strings", EachAs(node_->AsString(key)));
}

std::optional<std::string> TomlTable::Name(std::string_view key) const {
  std::optional<std::string> text = String(key);
  if (text) CheckName(key, *text);
  return text;
}

void TomlTable::CheckName(std::string_view key, std::string_view text) const {
  if (text.empty()) throw Problem(key, fmt::format("'{}' is empty", key));
  if (std::ranges::none_of(text, [](unsigned char c) { return c < ' '; })) return;
  throw Problem(key, fmt::format("in {:?}, a backslash gives a control character. {}.", text,
                                 kBackslashRemedy));
}

std::optional<TomlTable> TomlTable::Table(std::string_view key) const {
  return node_->Get(key, "a table, whose header has single brackets", node_->AsTable());
}

std::vector<TomlTable> TomlTable::Tables(std::string_view key) const {
  return node_->Get(key, "tables whose headers have double brackets", EachAs(node_->AsTable()))
      .value_or(std::vector<TomlTable>());
}

std::string TomlTable::Where() const { return node_->Where(*node_->table); }

Error TomlTable::Problem(std::string_view key, std::string_view what) const {
  return node_->Problem(key, what);
}

}  // namespace warptape
