#include "recorder/target/libraries.h"

#include <sstream>

#include "recorder/target/subprocess.h"

namespace warptape::target {

std::map<std::string, std::filesystem::path> LibrariesOf(
    const std::filesystem::path& program, const std::vector<std::string>& environment) {
  std::vector<std::string> command = WithEnvironment(environment);
  command.insert(command.end(), {"ldd", std::filesystem::absolute(program).string()});
  std::istringstream lines(OutputOf(command).value_or(""));

  // The lines that matter are "\tNAME => PATH (0xADDRESS)" and "\tNAME => not found".
  constexpr std::string_view kArrow = " => ";
  std::map<std::string, std::filesystem::path> libraries;
  for (std::string line; std::getline(lines >> std::ws, line);) {
    const std::size_t arrow = line.find(kArrow);
    if (arrow == std::string::npos) continue;
    const std::string place = line.substr(arrow + kArrow.size());
    const std::size_t address = place.rfind(" (0x");
    libraries[line.substr(0, arrow)] = address == std::string::npos ? "" : place.substr(0, address);
  }
  return libraries;
}

std::vector<std::string> WithEnvironment(const std::vector<std::string>& environment) {
  std::vector<std::string> command = {"/usr/bin/env", "--"};
  command.insert(command.end(), environment.begin(), environment.end());
  return command;
}

}  // namespace warptape::target
