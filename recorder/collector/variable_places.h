// Finds the variables for which nvcc's debug information names a wrong register.
//
// It lists a variable's registers by ranges of addresses, and a range runs on until the next one
// starts, whatever jumps into it. After `a[c ? i + 1 : i]`, `i` is so said to be in the register of
// the index, which holds it on only one of the two paths. cuda-gdb prints that register as it is.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/code_map.h"

namespace warptape::collector {

class VariablePlaces {
 public:
  // `map` must outlive this. Where its debug information cannot be read, nothing is in doubt.
  explicit VariablePlaces(const CodeMap& map);

  // The names of the variables that some path to that instruction leaves in another register.
  [[nodiscard]] const std::set<std::string>& InDoubtAt(std::uint64_t address);

  struct Place {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::string where;  // A PTX register's name, or else the expression's bytes.
  };

 private:
  struct Variable {
    std::string name;
    std::vector<Place> places;
  };

  const CodeMap& map_;
  std::vector<Variable> variables_;
  std::map<std::uint64_t, std::set<std::string>> in_doubt_;
};

}  // namespace warptape::collector
