// The viewer as one HTML file. A saved page also holds the answers that it will ask for.
#pragma once

#include <optional>
#include <string>

#include "inspect/array.h"
#include "inspect/diff/report.h"
#include "inspect/diff/rules.h"

namespace warptape::cli {

// The page that asks a server.
[[nodiscard]] std::string LivePage();

// These need no server, and stop adding answers at about 1 MB.
[[nodiscard]] std::string InfoPage(const Tape& tape);
// `report` is what DiffRuns made of the tapes under those rules.
[[nodiscard]] std::string DiffPage(const Report& report, const Tape& a, const Tape& b,
                                   const Rules& rules);
// Sets `report` to what DiffRuns makes of the same arguments, which spares reading the tapes twice.
[[nodiscard]] std::string DiffPage(const Tape& a, const Tape& b, const Rules& rules,
                                   const Tape* again, Report& report);
// For any other report. It has pictures where two arrays were compared.
[[nodiscard]] std::string DiffPage(const Report& report, const std::optional<Both<Array>>& arrays);

}  // namespace warptape::cli
