// Sends a run's files to the target: only those that it lacks.
#pragma once

#include "recorder/target/channel.h"
#include "recorder/target/local_files.h"
#include "recorder/target/observer.h"

namespace warptape::target {

void Upload(Channel& channel, Area area, const FileSet& files, Observer& observer);

// Sends a program, and the shared libraries that it needs and the target lacks.
void UploadProgram(Channel& channel, const std::filesystem::path& program,
                   const std::vector<std::string>& environment, Observer& observer);

}  // namespace warptape::target
