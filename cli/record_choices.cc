#include "cli/record_choices.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/print.h"
#include "formats/toml_table.h"

namespace warptape::cli {
namespace {

constexpr const char* kGroup = "What to record";

std::string CheckLocation(const std::string& location) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  return location.empty() || std::ranges::any_of(location, is_control)
             ? "a location is FILE:LINE or a function's name"
             : "";
}

std::string CheckWholeNumber(const std::string& text) {
  return text.empty() || text.find_first_not_of("0123456789") != std::string::npos
             ? fmt::format("'{}' is not a whole number", text)
             : "";
}

// A key is an option's name with underscores. Its type is that of the option.
std::vector<std::string> ValuesIn(const TomlTable& table, const std::string& key,
                                  const CLI::Option& option) {
  if (option.get_expected_max() == 0) {
    return table.Bool(key).value_or(false) ? std::vector<std::string>{"true"}
                                           : std::vector<std::string>{};
  }
  if (option.get_expected_max() > 1) return table.Strings(key).value_or(std::vector<std::string>{});
  if (option.get_type_name() == "N") {
    const auto count = table.Count(key);
    return count ? std::vector{std::to_string(*count)} : std::vector<std::string>{};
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
  add("--break", "LOCATION", choices_.breakpoints,
      "Stop at FILE:LINE or a function; implies --live")
      ->check(CheckLocation);
  record.add_flag("--live", choices_.live, "Run the program under cuda-gdb, without CUPTI")
      ->group(kGroup);
  add("--kernel-name", "NAME", choices_.kernel_name, "Only this kernel, or regex:PATTERN");
  add("--launch-skip", "N", choices_.launch_skip, "Leave out the first N matching launches")
      ->check(CheckWholeNumber);
  add("--launch-count", "N", choices_.launch_count, "Take only N matching launches")
      ->check(CheckWholeNumber);
  add("--nvtx-include", "RANGE", choices_.nvtx_include, "Only launches inside this NVTX range");
  add("--nvtx-exclude", "RANGE", choices_.nvtx_exclude, "No launches inside this NVTX range");
}

Choices RecordChoices::Resolve() {
  if (!plan_.empty()) ReadPlan();
  Choices choices = choices_;
  choices.level = level_ == "full"    ? schema::Level::FULL
                  : level_ == "trace" ? schema::Level::TRACE
                                      : schema::Level::FINGERPRINT;
  choices.reachable = scope_ == "reachable";
  choices.live |= !choices.breakpoints.empty();
  if (record_->count("--launch-count") != 0 && choices.launch_count == 0) {
    throw Error(ErrorKind::kUsage, "--launch-count 0 takes no launch. Use --level trace for that.");
  }
  // Two breakpoints at one place would hide each other's hits.
  std::ranges::sort(choices.breakpoints);
  choices.breakpoints.erase(std::ranges::unique(choices.breakpoints).begin(),
                            choices.breakpoints.end());
  for (const std::string& argument : AsArguments()) {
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
      arguments.push_back(fmt::format("{}={}", option->get_name(), value));
    }
  }
  return arguments;
}

void RecordChoices::ReadPlan() {
  const TomlTable plan = TomlTable::Load(PathOf(plan_));
  plan.AllowOnly({"record", "compare"});
  const std::optional<TomlTable> table = plan.Table("record");
  if (!table) return;
  table->AllowOnly({"level", "scope", "break", "live", "kernel_name", "launch_skip", "launch_count",
                    "nvtx_include", "nvtx_exclude"});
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

}  // namespace warptape::cli
