#include "recorder/collector/kernel_filter.h"

#include <array>

#include "formats/error.h"
#include "recorder/collector/symbols.h"

namespace warptape::collector {

KernelFilter::KernelFilter(std::string text) : text_(std::move(text)) {
  constexpr std::string_view kPrefix = "regex:";
  if (!text_.starts_with(kPrefix)) return;
  auto pattern = std::make_unique<regex_t>();
  if (const int error = regcomp(pattern.get(), &text_[kPrefix.size()], REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> why{};
    regerror(error, pattern.get(), why.data(), why.size());
    throw Error(ErrorKind::kUsage, "the kernel name '{}' is not a pattern: {}", text_, why.data());
  }
  pattern_.reset(pattern.release(), [](regex_t* compiled) {
    regfree(compiled);
    delete compiled;
  });
}

bool KernelFilter::Matches(std::string_view demangled) const {
  const std::string name(FunctionName(demangled));
  if (pattern_) return regexec(pattern_.get(), name.c_str(), 0, nullptr, 0) == 0;
  return text_.empty() || text_ == name || text_ == demangled;
}

}  // namespace warptape::collector
