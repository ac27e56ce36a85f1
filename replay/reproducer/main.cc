// Runs one recorded kernel launch, and compares memory with what it left when it was recorded.
//
//   reproducer [FOLDER]    where FOLDER holds kernel.image and memory.bin
//
// The exit status is 0 if the outcome is the recorded one, 1 if it is not, and 2 for trouble.
#include <cstdio>
#include <fstream>
#include <iterator>

#include "replay/reproducer/scene.h"
#include "replay/stage/address_space.h"
#include "replay/stage/arrays.h"
#include "replay/stage/launch.h"

namespace warptape::replay {
namespace {

class Reproducer {
 public:
  explicit Reproducer(const std::string& folder) : data_(folder + "/memory.bin", std::ios::binary) {
    std::ifstream file(folder + "/kernel.image", std::ios::binary);
    const std::string image(std::istreambuf_iterator<char>(file), {});
    if (!data_ || image.empty()) Refuse("kernel.image and memory.bin are not in " + folder);
    SetLimits(scene_.gpu);
    if (!scene_.views.empty()) arrays_.HoldHandles(scene_.views.back().handle);
    CU_CHECK(cuModuleLoadData, &module_, image.c_str());
    space_.Add(Addresses());
    PlaceGlobals();
    for (const SceneBuffer& buffer : scene_.buffers) Restore(buffer);
    for (ViewObject view : scene_.views) {
      view.address = relocations_.Moved(view.address);
      arrays_.Install(view);
    }
  }

  bool Run() {
    CUfunction function = nullptr;
    CU_CHECK(cuModuleGetFunction, &function, module_, scene_.kernel.c_str());
    Launch(function, scene_.call, relocations_);
    const CUresult result = CU(cuCtxSynchronize)();
    if (result != CUDA_SUCCESS)
      std::printf("The kernel fails with %s\n", DriverErrorName(result).c_str());
    if (scene_.faults || result != CUDA_SUCCESS) return scene_.faults == (result != CUDA_SUCCESS);
    bool same = true;
    for (const SceneBuffer& buffer : scene_.buffers) same &= Compare(buffer);
    return same;
  }

 private:
  [[nodiscard]] std::vector<Span> Addresses() const {
    std::vector<Span> spans;
    for (const SceneBuffer& buffer : scene_.buffers) {
      if (buffer.span.address != 0 && buffer.global.empty()) spans.push_back(buffer.span);
    }
    return spans;
  }

  // Calls `visit` with each part of a buffer, until that returns false. An array moves only whole.
  template <typename Visit>
  static bool ForEachPart(const SceneBuffer& buffer, Visit visit) {
    const std::uint64_t size = buffer.span.size;
    const std::uint64_t step = buffer.span.address != 0 ? 1024 * kPieceSize : size;
    for (std::uint64_t at = 0; at < size; at += step) {
      if (!visit(Span{at, std::min(step, size - at)})) return false;
    }
    return true;
  }

  std::vector<std::byte> Read(const SceneBuffer& buffer, const std::vector<std::uint64_t>& pieces,
                              const Span& part, bool relocated = true) {
    std::vector<std::byte> bytes(part.size);
    for (std::uint64_t at = 0; at < part.size; at += kPieceSize) {
      data_.seekg(static_cast<std::streamoff>(pieces[(part.address + at) / kPieceSize]));
      data_.read(reinterpret_cast<char*>(&bytes[at]),
                 static_cast<std::streamsize>(std::min(kPieceSize, part.size - at)));
    }
    if (!data_) Refuse("memory.bin is cut short");
    if (relocated && buffer.span.address != 0) relocations_.Apply(bytes, buffer.span.address);
    return bytes;
  }

  [[nodiscard]] std::vector<std::byte> Download(const SceneBuffer& buffer, const Span& part) const {
    std::vector<std::byte> bytes(part.size);
    if (buffer.span.address == 0) {
      arrays_.Read(buffer.number, bytes);
    } else {
      CU_CHECK(cuMemcpyDtoH, bytes.data(), AddressOf(buffer) + part.address, bytes.size());
    }
    return bytes;
  }

  [[nodiscard]] CUdeviceptr AddressOf(const SceneBuffer& buffer) const {
    CUdeviceptr address = buffer.span.address;
    if (!buffer.global.empty())
      CU_CHECK(cuModuleGetGlobal, &address, nullptr, module_, buffer.global.c_str());
    return address;
  }

  void PlaceGlobals() {
    for (const SceneBuffer& buffer : scene_.buffers) {
      if (!buffer.global.empty()) relocations_.Add(buffer.span, AddressOf(buffer));
    }
    for (const SceneBuffer& buffer : scene_.buffers) {
      if (buffer.loaded.empty()) continue;
      const Span whole{0, buffer.span.size};
      relocations_.Learn(Read(buffer, buffer.loaded, whole, /*relocated=*/false),
                         Download(buffer, whole),
                         [&](std::uint64_t word) { return space_.IsMapped(word); });
    }
  }

  void Restore(const SceneBuffer& buffer) {
    ForEachPart(buffer, [&](const Span& part) {
      const std::vector<std::byte> bytes = Read(buffer, buffer.before, part);
      if (buffer.span.address != 0) {
        CU_CHECK(cuMemcpyHtoD, AddressOf(buffer) + part.address, bytes.data(), bytes.size());
      } else {
        arrays_.Add(buffer.number, bytes.size(), buffer.array);
        arrays_.Write(buffer.number, bytes);
      }
      return true;
    });
  }

  bool Compare(const SceneBuffer& buffer) {
    return ForEachPart(buffer, [&](const Span& part) {
      const std::vector<std::byte> wanted = Read(buffer, buffer.after, part);
      const std::vector<std::byte> held = Download(buffer, part);
      if (std::memcmp(held.data(), wanted.data(), part.size) == 0) return true;
      const auto first = std::ranges::mismatch(held, wanted).in1 - held.begin();
      std::printf("Buffer %u differs from the recording, first at byte %zu\n", buffer.number,
                  static_cast<std::size_t>(part.address + first));
      return false;
    });
  }

  const Scene scene_ = RecordedScene();
  std::ifstream data_;
  AddressSpace space_{scene_.gpu, Addresses()};
  CUmodule module_ = nullptr;
  Relocations relocations_;
  Arrays arrays_;
};

}  // namespace
}  // namespace warptape::replay

int main(int argc, char** argv) {
  try {
    const bool same = warptape::replay::Reproducer(argc > 1 ? argv[1] : DATA_FOLDER).Run();
    std::puts(same ? "PASSED: the outcome is the recorded one"
                   : "FAILED: the outcome is not the recorded one");
    return same ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "reproducer: %s\n", error.what());
    return 2;
  }
}
