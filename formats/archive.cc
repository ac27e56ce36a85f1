#include "formats/archive.h"

#include <algorithm>

#include "formats/archive_layout.h"
#include "formats/path.h"

namespace warptape {
namespace {

namespace fs = std::filesystem;

std::optional<ArchivedTape> Describe(const fs::path& path, const std::string& name) try {
  const File file = File::Open(path);
  CheckFileHeader(file);
  Bytes start(kFrameHeaderSize);
  file.Read(kFileHeaderSize, start);
  const std::optional<FrameHeader> first = ParseFrameHeader(start);
  if (first && first->kind != FrameKind::kArchived) return {};
  ArchivedTape tape{
      .name = name, .entry = name, .head = ReadArchivedHead(file), .stored = file.size()};
  for (std::uint32_t i = 0; i < tape.head.depth && tape.entry.find('/') != std::string::npos; ++i) {
    tape.entry = SeriesOf(tape.entry);
  }
  return tape;
} catch (const Error& error) {
  if (!fs::exists(fs::symlink_status(path))) return {};  // It has just been pruned.
  return ArchivedTape{.name = name, .entry = name, .flaw = error.what()};
}

// Readers take no lock, so pruning may remove any folder on the way.
void ListBelow(const fs::path& root, const std::string& folder, std::vector<ArchivedTape>& tapes) {
  const fs::path path = root / PathOf(folder);
  if (!folder.empty() && fs::exists(path / kArchiveMark)) return;
  std::error_code code;
  const fs::directory_iterator entries(path, code);
  if (code && code != std::errc::no_such_file_or_directory) {
    throw Error(ErrorKind::kSystem, "cannot read {}: {}", path.string(), code.message());
  }
  for (const fs::directory_entry& entry : entries) {
    std::string name = (PathOf(folder) / entry.path().filename()).generic_string();
    if (name.starts_with('_') || name == "lost+found") continue;
    if (entry.is_directory()) {
      if (!entry.is_symlink()) ListBelow(root, name, tapes);
    } else if (entry.path().extension() == kTapeExtension) {
      name.resize(name.size() - kTapeExtension.size());
      if (auto tape = Describe(entry.path(), name)) tapes.push_back(*std::move(tape));
    }
  }
}

}  // namespace

std::string SeriesOf(std::string_view entry) {
  const std::size_t slash = entry.rfind('/');
  return std::string(entry.substr(0, slash == std::string_view::npos ? 0 : slash));
}

Archive::Archive(fs::path root) : root_(std::move(root)) {
  if (!fs::exists(root_ / kArchiveMark)) {
    throw Error(ErrorKind::kUsage, "{} is not an archive: it has no file {}", root_.string(),
                kArchiveMark);
  }
}

Archive Archive::OpenOrCreate(const fs::path& root) {
  std::error_code error;
  fs::create_directories(root, error);
  if (error)
    throw Error(ErrorKind::kSystem, "cannot create {}: {}", root.string(), error.message());
  // The mark comes first, so another writer's files never make the folder look foreign. A disk of
  // its own starts with lost+found.
  const bool empty = std::ranges::all_of(
      fs::directory_iterator(root),
      [](const fs::directory_entry& entry) { return entry.path().filename() == "lost+found"; });
  if (empty) File::Create(root / kArchiveMark, Overwrite::kYes).Close();
  if (!fs::exists(root / kArchiveMark)) {
    throw Error(ErrorKind::kUsage, "{} is not an archive, and only an empty folder can become one",
                root.string());
  }
  return Archive(root);
}

fs::path Archive::TapePath(const std::string& name) const {
  return root_ / PathOf(name + std::string(kTapeExtension));
}

std::vector<ArchivedTape> Archive::List(const std::string& folder) const {
  std::vector<ArchivedTape> tapes;
  ListBelow(root_, folder, tapes);
  std::ranges::sort(tapes, {}, &ArchivedTape::name);
  std::map<std::string, std::optional<std::string>> baselines;
  for (ArchivedTape& tape : tapes) {
    const auto [baseline, fresh] = baselines.try_emplace(SeriesOf(tape.entry));
    if (fresh) baseline->second = BaselineOf(baseline->first);
    tape.in_baseline = baseline->second == tape.entry;
  }
  return tapes;
}

std::optional<std::string> Archive::BaselineOf(const std::string& series) const {
  const fs::path folder = root_ / kBaselinesFolder / PathOf(series);
  if (!fs::exists(folder)) return {};
  fs::path last;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".approved" && fs::is_regular_file(path)) last = std::max(last, path);
  }
  if (last.empty()) return {};
  std::string text(AsText(File::Open(last).ReadAll()));
  std::erase(text, '\r');
  // It has the name twice, since one flipped bit could give that of another night.
  std::string entry = text.substr(0, text.find('\n'));
  if (entry.empty() || text != fmt::format("{0}\n{0}\n", entry) || SeriesOf(entry) != series) {
    throw Error(ErrorKind::kDamaged, "{} is damaged: it names no entry of {}", last.string(),
                series);
  }
  CheckArchiveName(entry);
  return entry;
}

}  // namespace warptape
