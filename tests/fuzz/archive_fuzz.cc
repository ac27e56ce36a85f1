// An input is an archive's files, one after another: the text of a baseline, a tape and a pack.
// A seed is a plain tape, which the mutator first puts into an archive.
#include "formats/archive.h"
#include "formats/archive_layout.h"
#include "formats/archive_pruning.h"
#include "formats/tape.h"
#include "formats/temporary_folder.h"
#include "inspect/verify.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/tape_mutator.h"

namespace warptape {
namespace {

namespace fs = std::filesystem;
using testing::Attempt;

struct Files {
  explicit Files(ByteView bytes) {
    const Bytes header = FileHeader();
    const std::size_t first = std::min(AsText(bytes).find(AsText(header)), bytes.size());
    const std::size_t second =
        std::min(AsText(bytes).find(AsText(header), first + 1), bytes.size());
    baseline.assign(bytes.begin(), bytes.begin() + first);
    tape.assign(bytes.begin() + first, bytes.begin() + second);
    pack.assign(bytes.begin() + second, bytes.end());
  }

  Bytes baseline, tape, pack;
};

void Put(const fs::path& path, ByteView bytes) {
  fs::create_directories(path.parent_path());
  File::Create(path, Overwrite::kNo).Append(bytes);
}

void ReadAnyArchive(ByteView bytes) {
  const Files files(bytes);
  const TemporaryFolder folder;
  const Archive archive = Archive::OpenOrCreate(folder.path());
  const fs::path path = archive.TapePath("case/1");
  // Under the name that the tape's first hint gives.
  const std::size_t hint = kFileHeaderSize + kFrameHeaderSize + sizeof(ArchivedHead);
  Put(PackPath(folder.path(), Load<std::uint64_t>(files.tape, hint)), files.pack);
  Put(path, files.tape);
  Put(folder / kBaselinesFolder / "case" / "00000001.approved", files.baseline);

  Attempt([&] { std::ignore = VerifyArchive(archive); });
  Attempt([&] {
    const Tape tape(path);
    const StopView stop = tape.At(StopId{tape.counts().stops - 1});
    for (const auto& [id, buffer] : stop.state.buffers()) {
      Bytes start(std::min<std::uint64_t>(buffer.size, 100));
      std::ignore = tape.Read(buffer, 0, start);
    }
  });
  Attempt([&] { ExtractTape(path, File::Create("/dev/null", Overwrite::kNo)); });
  Attempt([&] { ArchiveWriter(archive).Add(path, "case/2"); });
  Prune(archive, {.keep_last = bytes.size() % 2});
}

Bytes MutateArchive(ByteView bytes, unsigned seed) {
  Files files(bytes);
  if (files.pack.empty()) {
    Attempt([&] {
      const TemporaryFolder folder;
      const Archive archive = Archive::OpenOrCreate(folder.path());
      ArchiveWriter(archive).Add(testing::AsFile(files.tape), "case/1");
      for (const fs::path& pack : PacksOf(folder.path())) files.pack = File::Open(pack).ReadAll();
      files.tape = File::Open(archive.TapePath("case/1")).ReadAll();
      files.baseline.clear();
      Append(files.baseline, AsBytes(std::string_view("case/1\ncase/1\n")));
    });
  } else if (seed % 16 == 0 && !files.baseline.empty()) {
    files.baseline[seed / 16 % files.baseline.size()] = static_cast<std::byte>(seed >> 16);
  } else {
    Bytes& file = seed % 2 == 0 ? files.pack : files.tape;
    file = testing::MutateTape(file, seed);
  }
  Append(files.baseline, files.tape);
  Append(files.baseline, files.pack);
  return files.baseline;
}

}  // namespace
}  // namespace warptape

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return warptape::testing::Fuzz(data, size, warptape::ReadAnyArchive);
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  const auto mutated = warptape::MutateArchive(std::as_bytes(std::span(data, size)), seed);
  return warptape::testing::Deliver(mutated, data, size, most);
}
