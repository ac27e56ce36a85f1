#include "inspect/array_files.h"

#include "formats/parallel.h"
#include "formats/tape_writer.h"
#include "formats/whole_file.h"

namespace warptape {
namespace {

std::vector<Fingerprint> StoreChunks(const Array& array, TapeWriter& writer) {
  const std::uint64_t size = array.count * array.type.size;
  std::vector<Fingerprint> prints(ChunkCount(size));
  ParallelFor(prints.size(), 16, [&](std::size_t i) {
    Bytes chunk(ChunkLength(size, i));
    array.contents.MustRead(array.start + (i * kChunkSize), chunk);
    prints[i] = writer.StoreAll(chunk).front();
  });
  return prints;
}

void WriteImport(const Array& array, TapeWriter& writer) {
  Draft<schema::Definition> definition;
  schema::Run::Builder run = definition->initRun();
  run.setLevel(schema::Level::FULL);
  run.setImported(true);
  run.setRecorder(WARPTAPE_VERSION);
  run.initArguments(1).set(0, AsData(AsBytes(std::string_view(array.name))));
  writer.Define(*definition);

  Draft<schema::Event> event;
  schema::Buffer::Builder buffer = event->initAllocate();
  buffer.setName(std::string(kImportedBuffer).c_str());
  buffer.setSize(array.count * array.type.size);
  buffer.setElementType(array.type.name.c_str());
  buffer.setShape(kj::arrayPtr(array.shape.data(), array.shape.size()));
  buffer.setInitialised(true);
  buffer.setBaseline(AsData(StoreChunks(array, writer)));
  writer.Add(event->asReader());
  event->initOperation().setOpaque("import");
  writer.Add(event->asReader());
  event->initStop().setKind(schema::Stop::Kind::COPY);
  writer.Add(event->asReader());
  writer.Flush();

  definition->initEnding().setExitStatus(0);
  writer.Define(*definition);
  writer.Finish();
}

}  // namespace

void ImportArray(const Array& array, const std::filesystem::path& path, Overwrite overwrite) {
  WriteWhole(path, overwrite, [&](File file) {
    TapeWriter writer(std::move(file));
    WriteImport(array, writer);
  });
}

}  // namespace warptape
