#include "formats/source_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "formats/file.h"
#include "formats/input_limits.h"
#include "formats/path.h"

namespace warptape {
namespace {

Bytes ReadText(const std::filesystem::path& path) {
  const File file = File::Open(path);
  limit::kSourceFile.Check(file.size());
  return file.ReadAll();
}

// Nothing for a path that this system cannot spell.
std::filesystem::path Spelled(std::string_view path) {
  try {
    return PathOf(std::string(path));
  } catch (const std::filesystem::filesystem_error&) {
    return {};
  }
}

}  // namespace

Bytes ReadSource(const SourceFile& file) { return ReadText(Spelled(file.path)); }

Bytes ReadUnchangedSource(const SourceFile& file) {
  struct stat status{};
  // On Windows, even asking about \\host\share would connect to that host.
  const bool local = file.path.find('\\') == std::string::npos && !file.path.starts_with("//");
  if (!local || file.modified == 0 || stat(file.path.c_str(), &status) != 0 ||
      std::cmp_not_equal(status.st_mtime, file.modified) ||
      std::cmp_not_equal(status.st_size, file.size)) {
    throw Error(ErrorKind::kUsage, "this machine does not have it as it was compiled");
  }
  return ReadSource(file);
}

Bytes ReadSourceUnder(std::span<const std::filesystem::path> folders, std::string_view path) {
  std::string slashed(path);
  std::ranges::replace(slashed, '\\', '/');
  const std::string normal = NormalPath(slashed);
  for (std::string_view tail = normal; !tail.empty();) {
    const bool inside =
        !tail.starts_with('/') && !tail.starts_with("../") && tail.find(':') == std::string::npos;
    for (const std::filesystem::path& folder : folders) {
      std::error_code ignored;
      if (inside && std::filesystem::is_regular_file(folder / Spelled(tail), ignored)) {
        return ReadText(folder / Spelled(tail));
      }
    }
    tail.remove_prefix(std::min(tail.find('/'), tail.size() - 1) + 1);
  }
  throw Error(ErrorKind::kUsage, "no --source-dir holds it");
}

}  // namespace warptape
