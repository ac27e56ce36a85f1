#include "recorder/target/kept_build.h"

#include <chrono>

#include "formats/archive_layout.h"
#include "formats/path.h"
#include "formats/tape.h"
#include "formats/tape_writer.h"
#include "recorder/target/libraries.h"
#include "recorder/target/local_files.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

bool LiesBelow(const fs::path& path, const fs::path& folder) {
  return StaysBelow(fs::weakly_canonical(path).lexically_relative(fs::weakly_canonical(folder)));
}

// Returns the program's name in the command that runs the kept one.
std::string AddProgram(const BuildToKeep& build, FileSet& files) {
  const fs::path given = PathOf(build.command.front());
  const fs::path program = build.folder / given;
  if (!given.has_parent_path() || !fs::is_regular_file(program)) return build.command.front();
  // As a virtual environment's python is.
  if (fs::is_symlink(program) && !LiesBelow(program, build.folder)) return program.string();
  const fs::path inside = given.lexically_normal();
  const std::string name =
      (StaysBelow(inside) ? inside : ".program" / given.filename()).generic_string();
  files[name] = program;
  for (const auto& [library, path] : LibrariesOf(program, build.environment)) {
    if (path.empty()) continue;
    const fs::path whole = build.folder / path;
    if (LiesBelow(whole, build.folder) || LiesBelow(whole, program.parent_path()) ||
        LiesBelow(whole, build.uploaded_libraries)) {
      files[(fs::path(kKeptLibraries) / PathOf(library).filename()).generic_string()] = whole;
    }
  }
  return "./" + name;
}

void Store(const fs::path& path, schema::Blob::Builder blob, TapeWriter& writer) {
  const File file = File::Open(path);
  const std::uint64_t size = file.size();
  std::vector<Fingerprint> chunks;
  Bytes chunk;
  for (std::uint64_t i = 0; i < ChunkCount(size); ++i) {
    chunk.resize(ChunkLength(size, i));
    file.Read(i * kChunkSize, chunk);
    chunks.push_back(writer.StoreAll(chunk, warptape::Content::kFile).front());
  }
  blob.setSize(size);
  blob.setChunks(AsData(chunks));
}

}  // namespace

fs::path KeptBuildBeside(const fs::path& tape) {
  return fs::path(tape).replace_extension("build.wtape");
}

void KeepBuild(const BuildToKeep& build, const fs::path& tape) {
  FileSet files;
  for (const std::string& name : build.files) AddBelow(build.folder, name, files);
  // The archive that this is bound for may lie among them.
  if (const std::optional<fs::path> archive = ArchiveAround(tape);
      archive && LiesBelow(*archive, build.folder)) {
    std::erase_if(files, [&](const auto& file) { return LiesBelow(file.second, *archive); });
  }
  std::vector<std::string> command = build.command;
  command.front() = AddProgram(build, files);

  TapeWriter writer(File::Create(tape, Overwrite::kNo));
  Draft<schema::Definition> definition;
  schema::Run::Builder run = definition->initRun();
  run.setLevel(schema::Level::FULL);
  run.setRecorder(WARPTAPE_VERSION);
  run.setStartedAt(
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
  auto arguments = run.initArguments(static_cast<unsigned>(command.size()));
  for (unsigned i = 0; i < arguments.size(); ++i) {
    arguments.set(i, AsData(AsBytes(std::string_view(command[i]))));
  }
  writer.Define(*definition);
  for (std::uint32_t id = 0; const auto& [name, path] : files) {
    Draft<schema::Definition> file;
    schema::Source::Builder source = file->initSource();
    source.setId(++id);
    source.setPath(name.c_str());
    Store(path, source.initText(), writer);
    writer.Define(*file);
  }
  definition->initEnding().setExitStatus(0);
  writer.Define(*definition);
  writer.Finish();
}

std::vector<std::string> RestoreBuild(const fs::path& tape, const fs::path& folder) {
  const Tape kept(tape);
  fs::create_directories(folder);
  Bytes chunk;
  for (const auto& [id, source] : kept.definitions().sources) {
    const fs::path name = PathOf(std::string(AsText(source.getPath())));
    const std::uint64_t size = source.getText().getSize();
    const std::span<const Fingerprint> chunks = AsFingerprints(source.getText().getChunks());
    if (!StaysBelow(name) || chunks.size() != ChunkCount(size)) {
      throw Error(ErrorKind::kDamaged, "{} is not a kept build: it holds {:?}", kept.name(),
                  name.string());
    }
    fs::create_directories((folder / name).parent_path());
    File file = File::Create(folder / name, Overwrite::kNo);
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      chunk.resize(ChunkLength(size, i));
      if (const std::optional<Gap> gap = kept.ReadChunk(chunks[i], chunk)) {
        throw Error(ErrorKind::kDamaged, "{}", gap->reason);
      }
      file.Append(chunk);
    }
    file.Close();
    fs::permissions(folder / name, fs::perms::owner_exec, fs::perm_options::add);
  }
  std::vector<std::string> command;
  for (const capnp::Data::Reader word : kept.definitions().run.getArguments()) {
    command.emplace_back(AsText(AsBytes(word)));
  }
  if (command.empty()) throw Error(ErrorKind::kDamaged, "{} has no command", kept.name());
  return command;
}

}  // namespace warptape::target
