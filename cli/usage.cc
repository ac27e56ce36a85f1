#include "cli/usage.h"

#include <fmt/ranges.h>

#include "cli/command.h"
#include "cli/print.h"
#include "formats/file.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

OptionUsage OptionUsageOf(const CLI::Option& option) {
  OptionUsage usage{.positional = option.get_positional(),
                    .required = option.get_required(),
                    .repeatable = option.get_expected_max() > 1,
                    .default_value = option.get_default_str(),
                    .help = option.get_description(),
                    .group = option.get_group()};
  for (const std::string& name : option.get_snames()) usage.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.names.push_back("--" + name);
  if (usage.positional) usage.names = {option.get_name(/*positional=*/true)};
  if (usage.positional || option.get_expected_max() == 0) return usage;
  // CLI11 appends what its checks allow: "LEVEL:{trace,full}".
  const std::string type = option.get_type_name();
  const std::size_t set = type.find(":{");
  usage.value = type.substr(0, set);
  if (usage.value.empty()) usage.value = "VALUE";
  if (set == std::string::npos) return usage;
  const std::string choices = type.substr(set + 2, type.find('}', set) - set - 2);
  for (const std::string_view choice : Split(choices, ',')) usage.choices.emplace_back(choice);
  return usage;
}

class PlainHelp : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string value = OptionUsageOf(*option).ValueText();
    return value.empty() ? "" : " " + value;
  }
  std::string make_option_desc(const CLI::Option* option) const override {
    return OptionUsageOf(*option).HelpText();
  }
};

}  // namespace

std::string OptionUsage::ValueText() const {
  return choices.empty() ? value : fmt::format("{}", fmt::join(choices, "|"));
}

std::string OptionUsage::HelpText() const {
  if (value.empty()) return help;
  if (!default_value.empty()) return fmt::format("{} [{}]", help, default_value);
  return help + (required ? " (required)" : "") + (repeatable ? " (repeatable)" : "");
}

void UsePlainHelp(CLI::App& app) {
  app.formatter(std::make_shared<PlainHelp>());
  for (const auto& [theirs, ours] :
       {std::pair{"SUBCOMMAND", "COMMAND"}, {"POSITIONALS", "ARGUMENTS"}}) {
    app.get_formatter()->label(theirs, ours);
  }
  app.group("COMMANDS");
}

void ParseArguments(CLI::App& app, const std::vector<std::string>& arguments) {
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success&) {
    throw;
  } catch (const CLI::ParseError& error) {
    const CLI::App* command = &app;
    std::string path = app.get_name();
    while (command->remaining().empty() && !command->get_subcommands().empty()) {
      command = command->get_subcommands().front();
      path += " " + command->get_name();
    }
    const std::optional<std::string> mistake =
        Mistake(UsageOf(*command), command->remaining(), arguments.empty() ? "" : arguments.back());
    throw Error(ErrorKind::kUsage, "{} See '{} --help'.",
                mistake.value_or(std::string(error.what()) + "."), path);
  }
}

Usage UsageOf(const CLI::App& app) {
  const auto shown = [](const auto* part) { return !part->get_group().empty(); };
  Usage usage{.name = app.get_name(),
              .summary = app.get_description(),
              .synopsis = app.get_usage(),
              .notes = app.get_footer()};
  if (usage.synopsis.starts_with("Usage: ")) usage.synopsis.erase(0, usage.synopsis.find(' ') + 1);
  for (const CLI::Option* option : app.get_options(shown)) {
    usage.options.push_back(OptionUsageOf(*option));
  }
  for (const CLI::App* command : app.get_subcommands(shown)) {
    usage.commands.push_back(UsageOf(*command));
  }
  return usage;
}

// The installation runs it.
Command AddManual(CLI::App& app) {
  const auto folder = std::make_shared<std::string>();
  CLI::App* options = app.add_subcommand("manual")->group("");
  options->add_option("folder", *folder)->required();
  return {.options = options, .run = [&app, folder] {
            std::filesystem::create_directories(PathOf(*folder));
            for (const ManPage& page : ManPages(UsageOf(app))) {
              File file = File::Create(PathOf(*folder) / page.file, Overwrite::kYes);
              file.Append(AsBytes(page.text));
              file.Close();
            }
            return 0;
          }};
}

// The scripts in completions/ run it.
Command AddComplete(CLI::App& app) {
  const auto words = std::make_shared<std::vector<std::string>>();
  return {.options = app.add_subcommand("complete")->group(""),
          .run =
              [&app, words] {
                for (const std::string& line : Completions(UsageOf(app), *words)) {
                  fmt::print("{}\n", line);
                }
                return 0;
              },
          .program = words.get()};
}

}  // namespace warptape::cli
