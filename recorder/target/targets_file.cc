#include "recorder/target/targets_file.h"

#include <toml++/toml.h>

#include <cstdlib>
#include <map>

#include "formats/file.h"

namespace warptape::target {
namespace {

Error MistakeAt(const toml::source_region& place, std::string_view what) {
  return {ErrorKind::kUsage, "{}:{}: {}", *place.path, place.begin.line, what};
}

const toml::table& TableOf(const toml::key& key, const toml::node& value) {
  if (const toml::table* table = value.as_table()) return *table;
  throw MistakeAt(value.source(), fmt::format("'{}' must be a table", key.str()));
}

std::string TextOf(const toml::key& key, const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  throw MistakeAt(value.source(), fmt::format("'{}' must be a string", key.str()));
}

Target ReadTarget(std::string_view name, const toml::table& table) {
  Target target{.host = std::string(name)};
  const std::map<std::string_view, std::string*> fields = {{"host", &target.host},
                                                           {"spool", &target.spool},
                                                           {"cuda", &target.cuda},
                                                           {"cwd", &target.cwd}};
  for (const auto& [key, value] : table) {
    if (const auto field = fields.find(key.str()); field != fields.end()) {
      *field->second = TextOf(key, value);
    } else if (key == "env") {
      for (const auto& [variable, text] : TableOf(key, value)) {
        target.environment.push_back(fmt::format("{}={}", variable.str(), TextOf(variable, text)));
      }
    } else {
      throw MistakeAt(key.source(),
                      fmt::format("'{}' is not one of host, spool, cuda, cwd and env", key.str()));
    }
  }
  return target;
}

}  // namespace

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

Target FindTarget(const std::string& name, const std::filesystem::path& file) try {
  Target found{.host = name};
  if (!std::filesystem::exists(file)) return found;
  for (const auto& [key, value] : toml::parse(AsText(File::Open(file).ReadAll()), file.string())) {
    Target target = ReadTarget(key.str(), TableOf(key, value));
    if (key == name) found = std::move(target);
  }
  return found;
} catch (const toml::parse_error& error) {
  throw MistakeAt(error.source(), error.description());
}

}  // namespace warptape::target
