// How strictly to compare, and as what: the `[compare]` table of a plan.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "inspect/diff/measure.h"
#include "inspect/signature.h"

namespace warptape {

class TomlTable;

// It sets only what it has, and only for the kernels and buffers that it matches.
struct Rule {
  // Patterns in which `*` stands for anything.
  std::optional<std::string> kernel;
  std::optional<std::string> buffer;
  std::optional<double> atol;
  std::optional<double> rtol;
  std::optional<std::uint64_t> ulps;
  std::optional<bool> ignore;
  std::optional<ElementType> type;
  std::optional<Shape> shape;
  // "plan.toml:12"
  std::string origin;

  [[nodiscard]] bool Matches(const Signature& signature) const;
};

struct Settings {
  Tolerance tolerance;
  bool ignore = false;
  std::optional<ElementType> type;
  Shape shape;
};

struct Rules {
  // Throws kUsage with the file and line.
  static Rules Load(const std::filesystem::path& plan);
  // Adds the `[compare]` table of `plan`, if it has one. It overrides what is here.
  void Add(const TomlTable& plan);

  // Applies `everywhere`, then each of `list` that matches. A buffer may have two names, such as
  // "arg0" and a global's.
  [[nodiscard]] Settings For(const Signature& kernel, std::string_view name,
                             std::string_view other_name) const;

  Rule everywhere;
  std::vector<Rule> list;
  // For memory whose type nothing declares, in place of inferring one.
  std::optional<ElementType> undeclared_type;
  // Little is read after the first difference, so the report may be partial.
  bool hasty = false;
};

}  // namespace warptape
