// The one exception type. Its text names the subject and, where there is one, the remedy.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace warptape {

enum class ErrorKind : std::uint8_t {
  kUsage,          // The request cannot be met as worded.
  kSystem,         // The operating system, the driver or another program refused.
  kNotOurs,        // The file is not of the expected format.
  kTooNew,         // A later warptape wrote it.
  kDamaged,        // It was of the expected format once.
  kNoSuchProgram,  // A shell's status 127.
  kCannotExecute,  // A shell's status 126.
  kTooLarge,       // It is over one of input_limits.h.
};

class Error : public std::runtime_error {
 public:
  template <typename... Args>
  Error(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  [[nodiscard]] bool is_bad_input() const {
    return kind_ == ErrorKind::kDamaged || kind_ == ErrorKind::kTooLarge;
  }

  // Names the file that bad input came from, which a parser of bytes cannot know.
  [[nodiscard]] Error In(std::string_view file) const {
    if (!is_bad_input() || std::string_view(what()).starts_with(file)) return *this;
    return {kind_, "{} is {}: {}", file, kind_ == ErrorKind::kDamaged ? "damaged" : "too large",
            what()};
  }

 private:
  ErrorKind kind_;
};

// An error that ends with the text of `errno`.
template <typename... Args>
Error SystemError(fmt::format_string<Args...> format, Args&&... args) {
  const std::error_code code(errno, std::generic_category());
  return {ErrorKind::kSystem, "{}: {}", fmt::format(format, std::forward<Args>(args)...),
          code.message()};
}

}  // namespace warptape
