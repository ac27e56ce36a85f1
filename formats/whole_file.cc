#include "formats/whole_file.h"

#include "formats/random_name.h"

namespace warptape {

void WriteWhole(const std::filesystem::path& path, Overwrite overwrite,
                const std::function<void(File)>& write) {
  std::error_code error;
  if (std::filesystem::is_other(path, error)) return write(File::Create(path, overwrite));
  if (overwrite == Overwrite::kNo || !std::filesystem::exists(path, error)) {
    // A name that is taken or cannot be used is refused before the work, and under that name.
    File::Create(path, Overwrite::kNo).Close();
    std::filesystem::remove(path);
  }
  std::filesystem::path draft = path;
  draft += "." + RandomName() + ".part";
  File file = File::Create(draft, Overwrite::kNo);
  try {
    write(std::move(file));
    std::filesystem::rename(draft, path);
  } catch (...) {
    std::filesystem::remove(draft, error);
    throw;
  }
}

}  // namespace warptape
