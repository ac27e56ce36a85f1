// A CUDA core dump, as the driver and cuda-gdb write it: ELF whose sections form a tree of tables.
// NVIDIA describes it in cudacoredump.h. cuda-gdb was rejected as the reader: it does not run on
// Windows, and takes a millisecond for each thread.
//
// Opening reads the tables down to the warps. Threads and memory are read when asked for, from any
// number of threads at once. The sections together may not claim more than the file has, so the
// work grows no faster than the file.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/elf_file.h"

namespace warptape {

class CoreDump {
 public:
  // The number of a section. Zero stands for one that the dump lacks, and reads as empty.
  enum class Part : std::uint32_t {};
  using Index3 = std::array<std::uint32_t, 3>;

  // Of the values of CUDBGException_t.
  static constexpr std::uint32_t kMisalignedAddress = 6;
  static constexpr std::uint32_t kAssert = 12;
  static constexpr std::uint32_t kIllegalAddress = 14;

  // What the GPU objected to.
  struct Fault {
    std::uint32_t exception = 0;    // A CUDBGException_t; zero for none.
    std::uint64_t instruction = 0;  // Its address, or zero. Threads run on for a little after it.
  };
  struct Device {
    std::string name;
    std::uint32_t architecture = 0;
  };
  struct Memory {
    std::uint64_t address = 0;
    std::uint64_t offset = 0;  // In the file.
    std::uint64_t size = 0;
    bool managed = false;
  };
  struct Module {
    Part image{};   // As the program loaded it.
    Part placed{};  // With the addresses that the driver gave it.
  };
  struct Warp {
    std::uint32_t block = 0;  // In its grid's `blocks`.
    std::uint32_t valid_lanes = 0;
    std::uint32_t active_lanes = 0;
    // Such a lane is given at the return from a call into the driver, such as a failed assert's.
    std::uint32_t lanes_in_driver = 0;
    bool at_breakpoint = false;
    std::optional<bool> at_barrier;  // Known from driver 590 on.
    Fault fault;
    Part lanes{}, uniform_registers{}, uniform_predicates{};
  };
  struct Block {
    Index3 index{};
    Part shared_memory{};
  };
  struct Grid {
    std::uint32_t device = 0;
    std::optional<std::uint32_t> module;
    std::uint64_t entry = 0;
    std::uint32_t registers = 0;
    Index3 shape{}, block_shape{}, cluster_shape{};
    Part arguments{};
    std::vector<Block> blocks;
    std::vector<Warp> warps;
    // That of its first failed warp. Failing that, one whose warp had exited.
    Fault fault;
  };
  struct Lane {
    std::uint32_t number = 0;
    Index3 thread{};
    std::uint32_t exception = 0;
    // Its own address, then those that it will return to.
    std::vector<std::uint64_t> stack;
    // A word for each register and for each predicate.
    ByteView registers, predicates;
    ByteView local_memory;
    std::uint64_t local_address = 0;
  };
  struct Threads {
    std::vector<Lane> lanes;
    ByteView uniform_registers, uniform_predicates;
    std::vector<Bytes> storage;
  };

  [[nodiscard]] static bool Recognises(const File& file);
  // Everything here throws kNotOurs, kDamaged or kTooLarge, with the file's name.
  explicit CoreDump(const std::filesystem::path& path);

  [[nodiscard]] const File& file() const { return elf_.file(); }
  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<Module>& modules() const { return modules_; }
  // Those that were running. Any that failed come first.
  [[nodiscard]] const std::vector<Grid>& grids() const { return grids_; }
  // By address, and without overlaps. These are the driver's blocks, not the program's allocations.
  [[nodiscard]] const std::vector<Memory>& memory() const { return memory_; }
  // False for a dump made with skip_global_memory, which may still hold constant memory.
  [[nodiscard]] bool has_global_memory() const { return has_global_memory_; }
  // Zero before driver 565.
  [[nodiscard]] std::uint32_t driver_version() const { return driver_version_; }
  [[nodiscard]] std::uint64_t seconds_since_1970() const { return time_; }

  [[nodiscard]] std::uint64_t SizeOf(Part part) const;
  [[nodiscard]] Bytes Read(Part part) const;
  [[nodiscard]] Threads ReadThreads(const Warp& warp) const;

  [[nodiscard]] Error Damage(std::string_view what) const;

 private:
  class Loader;

  [[nodiscard]] const ElfSectionHeader& Header(Part part) const;
  [[nodiscard]] std::span<const Part> ChildrenOf(Part parent) const;

  ElfFile elf_;
  // Every section but the first, by its parent. Those of section N start at first_child_[N].
  std::vector<Part> children_;
  std::vector<std::uint32_t> first_child_;

  std::vector<Device> devices_;
  std::vector<Module> modules_;
  std::vector<Grid> grids_;
  std::vector<Memory> memory_;
  bool has_global_memory_ = false;
  std::uint32_t driver_version_ = 0;
  std::uint64_t time_ = 0;
};

// Such as "Warp Illegal Address".
[[nodiscard]] std::string ExceptionName(std::uint32_t exception);

}  // namespace warptape
