#include "cli/options.h"

#include <CLI/CLI.hpp>
#include <cmath>

#include "inspect/array.h"
#include "inspect/diff/rules.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

// CLI11 would wrap a negative number around, and read "010" as octal.
std::uint64_t WholeNumber(const std::string& option, std::string_view text) {
  if (const std::optional<std::uint64_t> number = ParseNumber(text)) return *number;
  throw Error(ErrorKind::kUsage, "{} needs a whole number, not '{}'", option, text);
}

// Gives the option the name of its value, which stands after a space in `name`.
template <typename Value>
CLI::Option* AddValue(CLI::App& command, const std::string& name, const std::string& help,
                      const std::function<void(const Value&)>& take) {
  const std::size_t space = name.find(' ');
  CLI::Option* option = command.add_option_function<Value>(name.substr(0, space), take, help);
  return space == std::string::npos ? option : option->type_name(name.substr(space + 1));
}

CLI::Option* AddText(CLI::App& command, const std::string& name, const std::string& help,
                     const std::function<void(const std::string&)>& take) {
  return AddValue(command, name, help, take);
}

}  // namespace

void Options::Flag(const std::string& name, bool& value, const std::string& help) {
  command_->add_flag_callback(name, [&value] { value = true; }, help);
}

void Options::Required(const std::string& name, std::string& value, const std::string& help) {
  AddText(*command_, name, help, [&value](const std::string& text) { value = text; })->required();
}

void Options::Add(const std::string& name, std::optional<std::string>& value,
                  const std::string& help) {
  AddText(*command_, name, help, [&value](const std::string& text) { value = text; });
}

void Options::Add(const std::string& name, std::optional<std::int64_t>& value,
                  const std::string& help) {
  AddText(*command_, name, help, [name, &value](const std::string& text) {
    const bool negative = text.starts_with('-');
    const auto size = static_cast<std::int64_t>(
        std::min<std::uint64_t>(WholeNumber(name, text.substr(negative ? 1 : 0)), INT64_MAX));
    value = negative ? -size : size;
  })->type_name("N");
}

void Options::Add(const std::string& name, std::optional<std::uint64_t>& value,
                  const std::string& help) {
  AddText(*command_, name, help, [name, &value](const std::string& text) {
    value = WholeNumber(name, text);
  })->type_name("N");
}

void Options::Add(const std::string& name, std::optional<double>& value, const std::string& help) {
  AddText(*command_, name, help, [name, &value](const std::string& text) {
    double number = 0;
    if (!CLI::detail::lexical_cast(text, number) || !std::isfinite(number) || number < 0) {
      throw Error(ErrorKind::kUsage, "{} needs a number from 0 up, not '{}'", name, text);
    }
    value = number;
  })->type_name("X");
}

void Options::Add(const std::string& name, std::vector<std::string>& values,
                  const std::string& help) {
  AddValue<std::vector<std::string>>(*command_, name, help, [&values](const auto& given) {
    values = given;
  })->allow_extra_args(!name.starts_with('-'));
}

Options Options::Subcommand(const std::string& name, const std::string& help) {
  command_->require_subcommand(1);
  return Options(*command_->add_subcommand(name, help));
}

bool Options::chosen() const { return command_->parsed(); }

void Options::Tolerance(Rule& rule) {
  Add("--rtol", rule.rtol, "Floats pass if |a - b| <= atol + rtol * |a|");
  Add("--atol", rule.atol, "See --rtol");
  Add("--ulps", rule.ulps, "Floats also pass if at most this many steps apart");
}

void Options::Elements(ArrayRequest& request) {
  Add("--as TYPE", request.type, "The elements' type: f32, bf16, i64, c64, {x:f32,id:i32}, ...");
  AddText(*command_, "--offset", "Elements to skip", [&request](const std::string& text) {
    request.offset = WholeNumber("--offset", text);
  })->type_name("N");
  Add("--count", request.count, "Elements to take");
  AddText(*command_, "--shape SHAPE", "Row-major, such as 2,3",
          [&request](const std::string& text) {
            for (const std::string_view extent : Split(text, ',')) {
              request.shape.push_back(WholeNumber("--shape", extent));
            }
          });
}

Run ReportOnTape(Options options, void (*report)(const std::string& tape, bool json)) {
  const auto request = std::make_shared<std::pair<std::string, bool>>();
  options.Required("TAPE", request->first, "A .wtape file");
  options.Json(request->second);
  return [request, report] {
    std::apply(report, *request);
    return 0;
  };
}

}  // namespace warptape::cli
