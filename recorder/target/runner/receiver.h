// The runner's half of an upload.
#pragma once

#include <filesystem>

#include "recorder/target/channel.h"

namespace warptape::target {

// Makes `folder` hold the offered files. Those that it has already keep their times, so a build
// there stays incremental.
void ReceiveFiles(Channel& channel, const Offer& offer, const std::filesystem::path& folder);

// Removes the files that the last offer to `folder` had and this one lacks. Anything else there,
// such as a build's output, stays.
void RemoveWithdrawn(const Offer& offer, const std::filesystem::path& folder);

}  // namespace warptape::target
