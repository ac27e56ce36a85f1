#include "recorder/target/runner/receiver.h"

#include <set>
#include <sstream>

#include "recorder/target/local_files.h"
#include "recorder/target/runner/spool.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

void ReceiveFile(Channel& channel, const FileEntry& entry, const fs::path& path) {
  fs::create_directories(path.parent_path());
  // It may be read-only, or have become a link or a folder.
  fs::remove_all(path);
  const Stream file = Stream::OpenToAppend(path);
  for (std::uint64_t size = 0; size < entry.size; size += channel.payload().size()) {
    channel.Expect<Content>();
    file.Write(channel.payload());
  }
  if (!Matches(path, entry)) {
    throw Error(ErrorKind::kDamaged, "{} changed while it was being sent", entry.name);
  }
}

}  // namespace

void ReceiveFiles(Channel& channel, const Offer& offer, const fs::path& folder) {
  Wanted wanted;
  for (std::size_t i = 0; i < offer.files.size(); ++i) {
    if (!Matches(folder / offer.files[i].name, offer.files[i])) wanted.positions.push_back(i);
  }
  channel.Send(wanted);
  for (const std::size_t i : wanted.positions) {
    ReceiveFile(channel, offer.files[i], folder / offer.files[i].name);
  }
  for (const FileEntry& entry : offer.files) {
    const bool runs = entry.executable || offer.area == Area::kProgram;
    fs::permissions(folder / entry.name, fs::perms::owner_exec,
                    runs ? fs::perm_options::add : fs::perm_options::remove);
  }
  channel.Send(Stored{});
}

void RemoveWithdrawn(const Offer& offer, const fs::path& folder) {
  std::set<std::string_view> offered;
  std::string listing;
  for (const FileEntry& entry : offer.files) {
    offered.insert(entry.name);
    listing += entry.name + '\0';
  }
  const fs::path list = folder.string() + ".files";
  std::istringstream earlier(TextIn(list));
  for (std::string name; std::getline(earlier, name, '\0');) {
    std::error_code already_gone;
    if (!offered.contains(name)) fs::remove(folder / name, already_gone);
  }
  ReplaceText(list, listing);
}

}  // namespace warptape::target
