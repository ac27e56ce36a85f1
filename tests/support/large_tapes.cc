#include "tests/support/large_tapes.h"

#include <cmath>

#include "tests/support/sample_data.h"
#include "tests/support/tape_builder.h"

namespace warptape::testing {
namespace {

constexpr std::uint64_t kPerChunk = kChunkSize / sizeof(float);
constexpr std::uint64_t kAddress = 0x7f00'0000'0000;
constexpr std::uint64_t kOtherAddress = kAddress + 0x200000;
constexpr std::uint64_t kTiny = 256;

// Is told what changes, where a TapeBuilder holds all of memory and hashes it at every stop.
class LargeRun {
 public:
  LargeRun(const std::filesystem::path& path, bool other) : tape(path), other_(other) {}

  [[nodiscard]] std::uint64_t Address(std::uint64_t offset) const {
    return (other_ ? kOtherAddress : kAddress) + offset;
  }

  // Of zeros. `size` is less than a chunk, or a whole number of them.
  BufferId Allocate(std::uint64_t offset, std::uint64_t size) {
    const Fingerprint zeros = tape.writer().StoreAll(ZeroChunk().first(ChunkLength(size, 0)))[0];
    Draft<schema::Event> event;
    schema::Buffer::Builder buffer = event->initAllocate();
    buffer.setId(buffers_);
    buffer.setContext(1);
    buffer.setAddress(Address(offset));
    buffer.setSize(size);
    buffer.setBaseline(AsData(std::vector(ChunkCount(size), zeros)));
    tape.writer().Add(event->asReader());
    return BufferId{buffers_++};
  }

  // What this run computes in place of `value`, at number `i` of `count`.
  [[nodiscard]] float Computed(float value, std::uint64_t i, std::uint64_t count) const {
    if (!other_ || i < count / 4) return value;
    return i == count * 9 / 10 ? NAN : value * 1.000001F;
  }

  // For the next launch.
  void Write(BufferId buffer, std::uint64_t chunk, ByteView bytes) {
    changes_.push_back({.buffer = buffer,
                        .chunk = static_cast<std::uint32_t>(chunk),
                        .fingerprint = tape.writer().StoreAll(bytes)[0]});
  }

  // Takes 8 bytes for each parameter.
  void Launch(std::uint32_t kernel, const std::vector<std::uint64_t>& arguments,
              std::uint32_t stream = 1) {
    Draft<schema::Event> event;
    event->initOperation().setStream(stream);
    schema::Launch::Builder launch = event->getOperation().initLaunch();
    launch.setKernel(kernel);
    launch.setArguments(AsData(std::as_bytes(std::span(arguments))));
    for (schema::Dim3::Builder shape : {launch.initGrid(), launch.initBlock()}) {
      shape.setX(32);
      shape.setY(1);
      shape.setZ(1);
    }
    tape.writer().Add(event->asReader());
    WriteChanges(changes_, event->initStop());
    tape.writer().Add(event->asReader());
    changes_.clear();
    Time();
  }

  void Time() {
    const std::uint64_t operation = tape.writer().counts().operations - 1;
    Draft<schema::Timing> timing;
    timing->setOperation(operation);
    timing->setStart(operation * 4000);
    timing->setDuration(2000 + (operation % 97));
    tape.writer().Add(timing->asReader());
  }

  TapeBuilder tape;

 private:
  bool other_;
  std::uint32_t buffers_ = 0;
  std::vector<ChunkChange> changes_;
};

// The bytes of tiny buffer number `i` of `count`.
Bytes Tiny(const LargeRun& run, std::uint64_t i, std::uint64_t count) {
  Bytes bytes(kTiny);
  std::ranges::copy(BytesOf(run.Computed(static_cast<float>(i + 1), i, count)), bytes.begin());
  return bytes;
}

void WriteScattered(LargeRun& run, std::uint64_t size, std::uint64_t launches) {
  const BufferId buffer = run.Allocate(0, size);
  const std::uint32_t kernel = run.tape.Kernel("poke(float*, long)", {8, 8});
  std::map<std::uint64_t, std::map<std::uint64_t, float>> poked;
  for (std::uint64_t i = 0; i < launches; ++i) {
    const std::uint64_t element = i * 2'654'435'761 % (size / sizeof(float));
    auto& numbers = poked[element / kPerChunk];
    numbers[element % kPerChunk] = run.Computed(static_cast<float>(i + 1), i, launches);
    std::vector<float> chunk(kPerChunk);
    for (const auto& [index, value] : numbers) chunk[index] = value;
    run.Write(buffer, element / kPerChunk, std::as_bytes(std::span(chunk)));
    run.Launch(kernel, {run.Address(0), element});
  }
}

void WriteDense(LargeRun& run, std::uint64_t size) {
  constexpr std::uint64_t kLaunches = 4;
  const std::uint64_t chunks = size / kChunkSize;
  const BufferId buffer = run.Allocate(0, size);
  const std::uint32_t kernel = run.tape.Kernel("sweep(float*, long)", {8, 8});
  const Bytes pool = Normal<float>((kLaunches * chunks) + kPerChunk, 1);
  for (std::uint64_t n = 0; n < kLaunches * chunks; ++n) {
    std::uint64_t i = 0;
    run.Write(buffer, n % chunks, Elements(kPerChunk, [&] {
                const auto value = Load<float>(pool, (n + i) * sizeof(float));
                return run.Computed(value, (n * kPerChunk) + i++, kLaunches * chunks * kPerChunk);
              }));
    if ((n + 1) % chunks == 0) run.Launch(kernel, {run.Address(0), n / chunks});
  }
}

void WriteBuffers(LargeRun& run, std::uint32_t count) {
  for (std::uint64_t i = 0; i < count; ++i) run.Allocate(i * 2 * kTiny, kTiny);
  const std::uint32_t kernel = run.tape.Kernel("pass(float*, float const*)", {8, 8});
  for (std::uint32_t i = 0; i < count; ++i) {
    run.Write(BufferId{i}, 0, Tiny(run, i, count));
    run.Launch(kernel, {run.Address(2 * kTiny * i), run.Address(2 * kTiny * (i / 2))});
  }
}

void WriteChurn(LargeRun& run, std::uint64_t count) {
  const std::uint32_t kernel = run.tape.Kernel("fill(float*, long)", {8, 8});
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint32_t stream = 2 + (i % 2);
    const std::uint64_t offset = i / 10 * 2 * kTiny;
    const BufferId buffer = run.Allocate(offset, kTiny);
    run.tape.UseStream(stream);
    run.Write(buffer, 0, Tiny(run, i, count));
    run.Launch(kernel, {run.Address(offset), i}, stream);
    run.tape.Order(schema::Order::Kind::HOST_WAITS_FOR_STREAM);
    if (i % 10 != 9) run.tape.Free(buffer);
  }
}

// With just enough in it to be exported in both forms.
void DefineModule(TapeBuilder& tape) {
  const ByteView code = AsBytes(std::string_view(".version 9.0\n"));
  Draft<schema::Definition> definition;
  definition->initModule().setId(tape.module = 1);
  tape.writer().StoreBlob(code, definition->getModule().initImage());
  tape.writer().Define(*definition);
  definition->initListing().setModule(tape.module);
  tape.writer().StoreBlob(code, definition->getListing().initPtx());
  tape.writer().Define(*definition);
}

void WriteNames(LargeRun& run, std::uint64_t count) {
  DefineModule(run.tape);
  const BufferId buffer = run.Allocate(0, kTiny);
  for (std::uint64_t i = 0; i < count; ++i) {
    std::string type = fmt::format("lib::Tag<{}>", i);
    for (int depth = 0; type.size() < 4000; ++depth) {
      type = fmt::format("lib::detail::Layer<lib::Shape<{}, 64, 8>, float, {} >", depth, type);
    }
    run.tape.Kernel(fmt::format("void lib::Kernel<{} >(float*, long)", type), {8, 8}, i);
  }
  for (std::uint64_t i = 0; i < 3 * count; ++i) {
    run.Write(buffer, 0, Tiny(run, i, 3 * count));
    run.Launch(static_cast<std::uint32_t>(1 + (i % count)), {run.Address(0), i});
  }
}

}  // namespace

void WriteLargeArray(const std::filesystem::path& path, const LargeArray& array) {
  const std::uint64_t chunks = array.elements / kPerChunk;
  const Bytes pool = Normal<float>(chunks + kPerChunk, 1);
  const auto wrong =
      static_cast<std::uint64_t>(array.wrong_share * static_cast<double>(array.elements));
  LargeRun run(path, false);
  const BufferId buffer = run.Allocate(0, array.elements * sizeof(float));
  const std::uint32_t kernel = run.tape.Kernel("fill(float*)", {8});
  for (std::uint64_t chunk = 0; chunk < chunks; ++chunk) {
    std::uint64_t i = 0;
    const Bytes bytes = Elements(kPerChunk, [&] {
      const float factor = (chunk * kPerChunk) + i < wrong ? 1.001F : 1;
      return Load<float>(pool, (chunk + i++) * sizeof(float)) * factor;
    });
    if (array.copy != nullptr) array.copy->Append(bytes);
    run.Write(buffer, chunk, bytes);
  }
  for (std::uint32_t launch = 0; launch <= array.later_launches; ++launch) {
    if (launch != 0) run.Write(buffer, launch, Normal<float>(kPerChunk, launch));
    run.Launch(kernel, {kAddress});
  }
  run.tape.Finish();
}

void WriteMillion(const std::filesystem::path& path, bool other, std::uint32_t launches) {
  LargeRun run(path, other);
  TapeBuilder& tape = run.tape;
  const std::uint64_t address = run.Address(0);
  const BufferId buffer = tape.Allocate(address, Bytes(kTiny));
  for (const std::string kernel : {"predict", "correct", "advance", "probe"}) {
    tape.Kernel(kernel + "(float*, float const*, int)", {8, 8, 4});
  }
  for (std::uint32_t i = 0; i < launches; ++i) {
    if (other && i % 1000 == 0) tape.Launch(i % 2000 == 0 ? 4 : 1, {address, address, 1U << 30});
    tape.Memory<float>(buffer)[i % 64] = static_cast<float>(other && i + 1000 == launches ? 0 : i);
    tape.Launch(1 + (i % 3), {address, address, i});
    run.Time();
  }
  tape.Finish();
}

void WriteShape(const std::filesystem::path& path, std::string_view shape, std::uint32_t size,
                bool other) {
  if (shape == "launches") return WriteMillion(path, other, size);
  LargeRun run(path, other);
  if (shape == "sparse") {
    WriteScattered(run, std::uint64_t{256} << 20, size);
  } else if (shape == "dense") {
    WriteDense(run, std::uint64_t{size} << 20);
  } else if (shape == "buffers") {
    WriteBuffers(run, size);
  } else if (shape == "churn") {
    WriteChurn(run, size);
  } else if (shape == "empty") {
    WriteScattered(run, std::uint64_t{size} << 30, std::uint64_t{size} * 20);
  } else if (shape == "names") {
    WriteNames(run, size);
  } else {
    throw Error(ErrorKind::kUsage, "{} is not a shape", shape);
  }
  run.tape.Finish();
}

}  // namespace warptape::testing
