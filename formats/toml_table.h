// A table of a TOML file that a user wrote. Every error is kUsage, and gives the file and line.
// The parser's headers are slow to compile, so they stay behind this class.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/error.h"

namespace warptape {

class TomlTable {
 public:
  static TomlTable Load(const std::filesystem::path& path);

  // Throws for any other key, and names the one of these that is nearest to it.
  void AllowOnly(std::initializer_list<std::string_view> keys) const;

  [[nodiscard]] std::vector<std::string> Keys() const;

  // Each gives nothing for an absent key, and throws for a value of another type.
  [[nodiscard]] std::optional<bool> Bool(std::string_view key) const;
  [[nodiscard]] std::optional<double> Real(std::string_view key) const;
  // A whole number from 0 up.
  [[nodiscard]] std::optional<std::uint64_t> Count(std::string_view key) const;
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> Counts(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> String(std::string_view key) const;
  [[nodiscard]] std::optional<std::vector<std::string>> Strings(std::string_view key) const;
  // A string that names a file or a machine, and so passes CheckName.
  [[nodiscard]] std::optional<std::string> Name(std::string_view key) const;
  [[nodiscard]] std::optional<TomlTable> Table(std::string_view key) const;
  [[nodiscard]] std::vector<TomlTable> Tables(std::string_view key) const;

  // Throws if `key`'s text is empty or has a control character, as "build\release" does.
  void CheckName(std::string_view key, std::string_view text) const;

  // "plan.toml:12"
  [[nodiscard]] std::string Where() const;
  // An error at the key's line, or where it is absent, at the table's.
  [[nodiscard]] Error Problem(std::string_view key, std::string_view what) const;

 private:
  struct Node;
  explicit TomlTable(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace warptape
