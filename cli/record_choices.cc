#include "cli/record_choices.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "cli/print.h"
#include "cli/record_breakpoints.h"
#include "formats/toml_table.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

constexpr const char* kGroup = "What to record";

std::string CheckNotEmpty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

std::string CheckLocation(const std::string& location) {
  try {
    std::ignore = BreakpointAt(location);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string CheckWholeNumber(const std::string& text) {
  return text.empty() || text.find_first_not_of("0123456789") != std::string::npos
             ? fmt::format("'{}' is not a whole number", text)
             : "";
}

// A number, then nothing or a unit: K, M, G or T, for powers of 1024, with or without B or iB.
std::optional<std::uint64_t> ParseSize(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  const std::string number = text.substr(0, text.find_first_not_of("0123456789."));
  char* end = nullptr;
  double size = std::strtod(number.c_str(), &end);
  const std::string_view unit = Trim(std::string_view(text).substr(end - number.c_str()));
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    if (unit == prefix || unit == prefix + "B" || (!prefix.empty() && unit == prefix + "IB")) {
      if (size >= 1 && size < 0x1p63) return static_cast<std::uint64_t>(size);
    }
    size *= 1024;
  }
  return {};
}

std::string CheckSize(const std::string& text) {
  return ParseSize(text) ? "" : fmt::format("'{}' is not a size such as 500M or 2GiB", text);
}

std::string CheckSeconds(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  return *end == '\0' && seconds > 0 ? ""
                                     : fmt::format("'{}' is not a number of seconds above 0", text);
}

std::string CheckKeepLast(const std::string& text) {
  return text.find_first_not_of('0') == std::string::npos ? "keep at least 1 launch" : "";
}

// A key is an option's name with underscores. Its type is that of the option.
std::vector<std::string> ValuesIn(const TomlTable& table, const std::string& key,
                                  const CLI::Option& option) {
  if (option.get_expected_max() == 0) {
    // A false one still overrides a weaker plan.
    const auto flag = table.Bool(key);
    return flag ? std::vector{fmt::format("{}", *flag)} : std::vector<std::string>{};
  }
  if (option.get_expected_max() > 1) return table.Strings(key).value_or(std::vector<std::string>{});
  if (option.get_type_name() == "N") {
    const auto count = table.Count(key);
    return count ? std::vector{std::to_string(*count)} : std::vector<std::string>{};
  }
  if (option.get_type_name() == "SECONDS") {
    const auto seconds = table.Real(key);
    return seconds ? std::vector{fmt::format("{}", *seconds)} : std::vector<std::string>{};
  }
  const auto text = table.String(key);
  return text ? std::vector{*text} : std::vector<std::string>{};
}

}  // namespace

RecordChoices::RecordChoices(CLI::App& record) : record_(&record) {
  const auto add = [&](const char* name, const char* type, auto& value, const char* help) {
    return record.add_option(name, value, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->group(kGroup);
  };
  record.add_option("--plan", plan_, "A TOML file with any of these options")
      ->type_name("FILE")
      ->group(kGroup);
  add("--level", "LEVEL", level_, "Events and timings; also fingerprints; also the changed bytes")
      ->transform(CLI::IsMember({"trace", "fingerprint", "full"}, CLI::ignore_case))
      ->capture_default_str();
  add("--scope", "SCOPE", scope_, "Sweep all memory after a launch, or what its arguments reach")
      ->transform(CLI::IsMember({"all", "reachable"}, CLI::ignore_case))
      ->capture_default_str();
  add("--break", "LOCATION", locations_,
      "Stop at FILE:LINE, FUNCTION, FUNCTION+OFFSET or entry:KERNEL")
      ->check(CheckLocation);
  // How a plan's [[break]] tables reach a target.
  add("--break-table", "TEXT", tables_, "")->group("");
  record.add_flag("--live", choices_.live, "Break in the program itself, not in replays; no CUPTI")
      ->group(kGroup);
  add("--attach", "PID", choices_.attach, "Take one stop from a running program, and let it go on")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  add("--debugger-timeout", "SECONDS", choices_.debugger_timeout,
      "How long cuda-gdb or a replay may keep silent [120]")
      ->check(CheckSeconds);
  add("--kernel-name", "NAME", choices_.kernel_name, "Only this kernel, or regex:PATTERN")
      ->check(CheckNotEmpty);
  add("--launch-skip", "N", choices_.launch_skip, "Leave out the first N matching launches")
      ->check(CheckWholeNumber);
  add("--launch-count", "N", choices_.launch_count, "Take only N matching launches")
      ->check(CheckWholeNumber);
  add("--nvtx-include", "RANGE", choices_.nvtx_include, "Only launches inside this NVTX range")
      ->check(CheckNotEmpty);
  add("--nvtx-exclude", "RANGE", choices_.nvtx_exclude, "No launches inside this NVTX range")
      ->check(CheckNotEmpty);
  add("--keep-last", "N", choices_.keep_last, "Write only the last N launches, when the run ends")
      ->check(CheckWholeNumber)
      ->check(CheckKeepLast);
  record
      .add_flag("--until-nan", choices_.until_nan,
                fmt::format("End at the first launch that writes a NaN; implies --keep-last {}",
                            kDefaultKeepLast))
      ->group(kGroup);
  add("--max-size", "SIZE", max_size_,
      "Past this, keep only fingerprints and the last launches [half the free disk]")
      ->check(CheckSize);
  add("--hang-after", "SECONDS", choices_.hang_after,
      "Take a stop and end the program if one GPU operation takes longer; no CUPTI")
      ->check(CheckSeconds);
}

Choices RecordChoices::Resolve() {
  if (!plan_.empty()) {
    const TomlTable plan = TomlTable::Load(PathOf(plan_));
    plan.AllowOnly({"record", "break", "compare"});
    ReadPlan(plan);
  }
  Choices choices = choices_;
  choices.level = level_ == "full"    ? schema::Level::FULL
                  : level_ == "trace" ? schema::Level::TRACE
                                      : schema::Level::FINGERPRINT;
  choices.reachable = scope_ == "reachable";
  const auto add = [&](const Breakpoint& breakpoint) {
    if (std::ranges::count(choices.breakpoints, breakpoint) == 0)
      choices.breakpoints.push_back(breakpoint);
  };
  for (const std::string& location : locations_) add(BreakpointAt(location));
  for (const std::string& table : tables_) add(DecodeBreakpoint(table));
  if (record_->count("--launch-count") != 0 && choices.launch_count == 0) {
    throw Error(ErrorKind::kUsage, "--launch-count 0 takes no launch. Use --level trace for that.");
  }
  choices.max_size = ParseSize(max_size_).value_or(0);
  if (choices.until_nan && choices.keep_last == 0) choices.keep_last = kDefaultKeepLast;
  if (choices.until_nan && choices.level != schema::Level::FULL) {
    throw Error(ErrorKind::kUsage,
                "--until-nan reads what kernels write, so it needs --level full");
  }
  if (choices.hang_after > 0 && choices.level == schema::Level::TRACE && !choices.live &&
      choices.breakpoints.empty()) {
    throw Error(ErrorKind::kUsage,
                "--level trace does not see when an operation ends, so --hang-after needs --level "
                "fingerprint or full");
  }
  for (const std::string& argument : AsArguments()) {
    if (choices.attach != 0 && !argument.starts_with("--attach") &&
        !argument.starts_with("--debugger-timeout")) {
      throw Error(ErrorKind::kUsage,
                  "--attach takes one stop of all that is there, so it takes no {}",
                  argument.substr(0, argument.find('=')));
    }
    for (const char* prefix : {"--kernel-name", "--launch-", "--nvtx-", "--scope=reachable"}) {
      if (argument.starts_with(prefix)) choices.selection.push_back(argument);
    }
  }
  return choices;
}

std::vector<std::string> RecordChoices::AsArguments() const {
  std::vector<std::string> arguments;
  for (const CLI::Option* option : record_->get_options()) {
    if (option->get_group() != kGroup || option->get_name() == "--plan") continue;
    for (const std::string& value : option->results()) {
      if (option->get_expected_max() == 0 && value == "false") continue;
      arguments.push_back(fmt::format("{}={}", option->get_name(), value));
    }
  }
  for (const std::string& table : tables_) arguments.push_back("--break-table=" + table);
  return arguments;
}

void RecordChoices::ReadPlan(const TomlTable& plan) {
  for (const TomlTable& table : plan.Tables("break"))
    tables_.push_back(Encode(BreakpointIn(table)));
  const std::optional<TomlTable> table = plan.Table("record");
  if (!table) return;
  table->AllowOnly({"level", "scope", "break", "live", "kernel_name", "launch_skip", "launch_count",
                    "nvtx_include", "nvtx_exclude", "keep_last", "until_nan", "max_size",
                    "hang_after", "debugger_timeout"});
  for (CLI::Option* option : record_->get_options()) {
    if (option->get_group() != kGroup) continue;
    std::string key = option->get_single_name();
    std::ranges::replace(key, '-', '_');
    const std::vector<std::string> values = ValuesIn(*table, key, *option);
    if (values.empty() || option->count() != 0) continue;
    try {
      option->add_result(values)->run_callback();
    } catch (const CLI::Error& error) {
      throw table->Problem(key, error.what());
    }
  }
}

std::vector<std::string> RecordingOptionsOf(const std::vector<TomlTable>& plans) {
  CLI::App record;
  RecordChoices choices(record);
  for (const TomlTable& plan : plans) choices.ReadPlan(plan);
  try {
    std::ignore = choices.Resolve();
  } catch (const Error& error) {
    throw plans.front().Problem("record", error.what());
  }
  return choices.AsArguments();
}

}  // namespace warptape::cli
