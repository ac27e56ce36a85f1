#include "cli/nightly/tab.h"

namespace warptape::cli::nightly {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSignOfLife = "alive";

std::string NightOfTab(const fs::path& file) { return file.stem().stem().string(); }

}  // namespace

FileLock SignOfLife(const fs::path& drafts) {
  File::Create(drafts / kSignOfLife, Overwrite::kNo).Close();
  return {drafts / kSignOfLife, FileLock::Mode::kShared, nullptr};
}

Tab::Tab(const fs::path& drafts, const Site& site)
    : file_(fs::path(drafts) +=
            fmt::format(".{}.{}", target::ShortKey(site.name),
                        target::ShortKey(site.target.host + '\n' + site.target.spool))) {}

Tab::~Tab() {
  std::error_code left_for_the_next;
  if (!open_) fs::remove(file_, left_for_the_next);
}

std::string Tab::NewRun() const {
  if (!fs::exists(file_)) File::Create(file_, Overwrite::kYes).Close();
  return NightOfTab(file_) + target::NewRunId();
}

std::vector<std::string> Tab::Abandoned() {
  abandoned_.clear();
  std::vector<std::string> nights;
  for (const fs::path& file : fs::directory_iterator(file_.parent_path())) {
    if (file.extension() != file_.extension() || NightOfTab(file) == NightOfTab(file_)) continue;
    if (FileLock::IsHeld(file.parent_path() / NightOfTab(file) / kSignOfLife)) continue;
    abandoned_.push_back(file);
    nights.push_back(NightOfTab(file));
  }
  return nights;
}

void Tab::Settle() const {
  for (const fs::path& file : abandoned_) fs::remove(file);
}

}  // namespace warptape::cli::nightly
