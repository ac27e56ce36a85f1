#include "recorder/target/launch.h"

#include <unistd.h>

#include "formats/path.h"
#include "formats/random_name.h"
#include "recorder/target/upload.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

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

std::string NewRunId() { return RandomName(); }

Launch::Launch(const RemoteRequest& request)
    : request_(request),
      open_{.run = request.run.empty() ? NewRunId() : request.run,
            .workspace = request.workspace,
            .abandoned = request.abandoned},
      job_(request.job) {
  CheckRunId(open_.run);
  if (request.stage != Stage::kNew) return;
  job_.tape = request.output.filename().string();
  if (request.in_place && !job_.tape.empty()) job_.tape = fs::absolute(request.output).string();
  if (request.in_place) job_.ends_with = getpid();
  if (job_.uploaded) {
    const fs::path program = PathOf(job_.program.front());
    CheckProgram(program);
    job_.program.front() = program.filename().string();
    program_ = {{job_.program.front(), program}};
  }
  if (!request.workspace.empty() && !request.work.empty()) job_.synchronised_by = open_.run;
}

Message Launch::start() const {
  return request_.array.runs.empty() ? Message(job_) : Message(request_.array);
}

void Launch::SendFiles(Channel& channel, Observer& observer) const {
  if (!request_.work.empty()) Upload(channel, Area::kWork, request_.work, observer);
  UploadLibraries(channel, Area::kWork, request_.programs, job_.environment, observer);
  if (program_.empty()) return;
  Upload(channel, Area::kProgram, program_, observer);
  UploadLibraries(channel, Area::kProgram, program_, job_.environment, observer);
}

}  // namespace warptape::target
