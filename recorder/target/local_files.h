// Finds and describes the files that travel between host and target.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "recorder/target/messages.h"

namespace warptape::target {

// From the name that a file has on the other side to its path on this one.
using FileSet = std::map<std::string, std::filesystem::path>;

// Reads the whole file.
[[nodiscard]] FileEntry Describe(std::string name, const std::filesystem::path& path);
[[nodiscard]] bool Matches(const std::filesystem::path& path, const FileEntry& entry);

// Adds all below a folder, under `name`.
void AddFolder(const std::filesystem::path& name, const std::filesystem::path& folder,
               FileSet& files);
// Adds the file or folder `name` of `root`, under that name.
void AddBelow(const std::filesystem::path& root, const std::string& name, FileSet& files);
// Adds a file, or all below a folder. A path below the current folder keeps its place; any other
// goes by its last name.
void AddData(const std::filesystem::path& path, FileSet& files);
// Adds all below a folder, except what git ignores.
void AddSources(const std::filesystem::path& folder, FileSet& files);

// Whether a relative path stays below the folder that it starts from.
[[nodiscard]] bool StaysBelow(const std::filesystem::path& path);

// The name of the lasting work folder that mirrors `folder`, for one `purpose` among several.
[[nodiscard]] std::string WorkspaceFor(const std::filesystem::path& folder,
                                       std::string_view purpose = {});

// Sixteen hex digits that stand for `text` in a folder's name.
[[nodiscard]] std::string ShortKey(std::string_view text);

}  // namespace warptape::target
