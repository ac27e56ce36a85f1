// Where things lie in an archive. A tape named NAME is the file NAME.wtape below its root, and the
// archive's own files start with an underscore. A dot was rejected: `cp *` and CI services leave
// such files behind.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warptape {

// Empty. It marks the root, and is what writers lock.
inline constexpr std::string_view kArchiveMark = "_warptape-archive";
inline constexpr std::string_view kPacksFolder = "_packs";
inline constexpr std::string_view kBaselinesFolder = "_baselines";
// Folders of files that are still being written, and beside them the nights' own notes.
inline constexpr std::string_view kDraftsFolder = "_drafts";
// What `nightly` wrote: SUITE/NIGHT/ in the first, and SUITE/NIGHT.tsv in the second.
inline constexpr std::string_view kReportsFolder = "_reports";
inline constexpr std::string_view kHistoryFolder = "_history";

inline constexpr std::string_view kTapeExtension = ".wtape";

// The root of the archive that `path` lies in or is, whether `path` exists or not.
[[nodiscard]] std::optional<std::filesystem::path> ArchiveAround(const std::filesystem::path& path);

// What a command's argument stands for. A path that exists stands for itself. Otherwise it may be
// ARCHIVE/NAME, or a NAME in the archive that $WARPTAPE_ARCHIVE gives.
[[nodiscard]] std::filesystem::path LocateTape(const std::filesystem::path& given);

// Throws kUsage for a name that would leave the archive, or that some system could not store.
void CheckArchiveName(std::string_view name);
// One step of a name, made from any text that is not empty. Different texts give different steps.
[[nodiscard]] std::string AsNameStep(std::string_view text);

// The packs' files, in the order of their names.
[[nodiscard]] std::vector<std::filesystem::path> PacksOf(const std::filesystem::path& root);

}  // namespace warptape
