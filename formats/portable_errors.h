// Cap'n Proto finds a pointer of the wrong type only when it is used. Its exception then aborts the
// process if it is destroyed on another thread, so any thread that hands errors on runs under this.
#pragma once

#include <kj/exception.h>

#include "formats/error.h"

namespace warptape {

template <typename Work>
auto WithPortableErrors(const Work& work) {
  try {
    return work();
  } catch (const kj::Exception&) {
    throw Error(ErrorKind::kDamaged, "a tape is damaged: a record does not fit its schema");
  }
}

}  // namespace warptape
