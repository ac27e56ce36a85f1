// A sanitized build is many times slower, so long loops make fewer rounds in it.
#pragma once

namespace warptape::testing {

#ifdef WARPTAPE_SANITIZED
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

}  // namespace warptape::testing
