// Writes a file so that neither a failure nor a kill leaves a part of it under its name.
#pragma once

#include <filesystem>
#include <functional>

#include "formats/file.h"

namespace warptape {

// Calls `write` with a new file, which takes the place of `path` only once it is whole. So what is
// replaced may be the very file that is being read.
void WriteWhole(const std::filesystem::path& path, Overwrite overwrite,
                const std::function<void(File)>& write);

}  // namespace warptape
