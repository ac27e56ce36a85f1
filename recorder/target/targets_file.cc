#include "recorder/target/targets_file.h"

#include <algorithm>
#include <cstdlib>

namespace warptape::target {

Target Target::At(const std::string& address) {
  constexpr std::string_view kSlurm = "slurm:";
  if (!address.starts_with(kSlurm)) return {.host = address};
  return {.host = address.substr(kSlurm.size()), .slurm = {.used = true}};
}

void Target::Read(const TomlTable& table) {
  spool = table.Name("spool").value_or(spool);
  cuda = table.Name("cuda").value_or(cuda);
  cwd = table.Name("cwd").value_or(cwd);
  std::ranges::move(EnvironmentIn(table), std::back_inserter(environment));
  for (const auto& [key, options] : {std::pair{"sbatch", &slurm.sbatch}, {"srun", &slurm.srun}}) {
    for (const std::string& option : table.Strings(key).value_or(std::vector<std::string>())) {
      if (!slurm.used) {
        throw table.Problem(key, fmt::format("'{}' needs a host such as \"slurm:login1\"", key));
      }
      // Any other word would be taken for the program.
      if (!option.starts_with('-')) {
        throw table.Problem(key, fmt::format("{:?} is no option. Write \"--name=value\".", option));
      }
      options->push_back(option);
    }
  }
}

RemoteRequest Target::NewRequest() const {
  return {.host = host,
          .spool = spool,
          .job = {.environment = environment, .cuda = cuda, .slurm = slurm}};
}

std::vector<std::string> EnvironmentIn(const TomlTable& table) {
  std::vector<std::string> settings;
  const std::optional<TomlTable> variables = table.Table("env");
  if (!variables) return settings;
  for (const std::string& name : variables->Keys()) {
    if (name.empty() || name.find('=') != std::string::npos) {
      throw variables->Problem(name, fmt::format("{:?} cannot be a variable's name", name));
    }
    settings.push_back(fmt::format("{}={}", name, *variables->String(name)));
  }
  return settings;
}

std::filesystem::path DefaultTargetsFile() {
  const std::filesystem::path name = "warptape/targets.toml";
#ifdef _WIN32
  if (const wchar_t* folder = _wgetenv(L"APPDATA")) return folder / name;
#else
  if (const char* folder = std::getenv("XDG_CONFIG_HOME"); folder && *folder) return folder / name;
  if (const char* home = std::getenv("HOME")) return home / (".config" / name);
#endif
  return {};
}

Target FindTarget(const std::string& name, const std::filesystem::path& file) {
  Target found = Target::At(name);
  if (!std::filesystem::exists(file)) return found;
  const TomlTable targets = TomlTable::Load(file);
  for (const std::string& key : targets.Keys()) {
    const TomlTable table = *targets.Table(key);
    table.AllowOnly({"host", "spool", "cuda", "cwd", "env", "sbatch", "srun"});
    const std::string address = table.Name("host").value_or(key);
    table.CheckName("host", address);
    Target target = Target::At(address);
    target.Read(table);
    if (key == name) found = std::move(target);
  }
  return found;
}

}  // namespace warptape::target
