#include "recorder/target/launch.h"

#include <random>

#include "formats/path.h"
#include "recorder/target/upload.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

std::string NewRunId() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

void CheckProgram(const fs::path& program) {
  if (!fs::exists(program)) {
    throw Error(ErrorKind::kNoSuchProgram, "cannot upload {}: there is no such file",
                program.string());
  }
  if (!fs::is_regular_file(program)) {
    throw Error(ErrorKind::kCannotExecute, "cannot upload {}: it is not a program",
                program.string());
  }
}

}  // namespace

Launch::Launch(const RemoteRequest& request) : open_{.run = request.resume}, job_(request.job) {
  if (!request.resume.empty()) {
    CheckRunId(request.resume);
    return;
  }
  open_.run = NewRunId();
  job_.tape = request.output.filename().string();
  if (job_.uploaded) {
    program_ = PathOf(job_.program.front());
    CheckProgram(program_);
    job_.program.front() = program_.filename().string();
  }
  if (!request.sources.empty()) {
    AddSources(request.sources, work_);
    const fs::path sources = fs::canonical(request.sources);
    open_.workspace = fmt::format("{}-{}", sources.filename().string(), ShortKey(sources.string()));
  }
  for (const fs::path& path : request.data) AddData(path, work_);
}

void Launch::SendFiles(Channel& channel, Observer& observer) const {
  if (!work_.empty()) Upload(channel, Area::kWork, work_, observer);
  if (job_.uploaded) UploadProgram(channel, program_, job_.environment, observer);
}

}  // namespace warptape::target
