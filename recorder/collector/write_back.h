#pragma once

#include <filesystem>
#include <stop_token>

namespace warptape::collector {

// Starts a growing file on its way to the disk, until told to stop. Linux would leave the disk idle
// until gigabytes are waiting. It needs a thread of its own, since it blocks while the disk is
// busy.
void WriteBack(const std::stop_token& stop, const std::filesystem::path& path);

}  // namespace warptape::collector
