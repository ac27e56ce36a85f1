#include "formats/file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/temporary_folder.h"
#include "formats/whole_file.h"

namespace warptape::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
namespace fs = std::filesystem;

TEST(File, KeepsAnExistingFileUnlessToldToOverwrite) {
  const TemporaryFolder folder;
  File::Create(folder / "a", Overwrite::kNo).Append(AsBytes("first"));
  EXPECT_THAT([&] { File::Create(folder / "a", Overwrite::kNo); },
              ThrowsMessage<Error>(HasSubstr("--force")));
  EXPECT_EQ(AsText(File::Open(folder / "a").ReadAll()), "first");
  File::Create(folder / "a", Overwrite::kYes).Append(AsBytes("2nd"));
  EXPECT_EQ(AsText(File::Open(folder / "a").ReadAll()), "2nd");
}

TEST(WriteWhole, ShowsNothingUnderTheNameUntilAllIsWritten) {
  const TemporaryFolder folder;
  WriteWhole(folder / "a", Overwrite::kNo, [&](File file) {
    file.Append(AsBytes("whole"));
    EXPECT_FALSE(fs::exists(folder / "a"));
  });
  EXPECT_THAT([&] { WriteWhole(folder / "a", Overwrite::kNo, [](const File&) { FAIL(); }); },
              ThrowsMessage<Error>(HasSubstr("--force")));
  const auto fail = [](const File&) { throw Error(ErrorKind::kSystem, "no room"); };
  EXPECT_THROW(WriteWhole(folder / "a", Overwrite::kYes, fail), Error);
  EXPECT_EQ(AsText(File::Open(folder / "a").ReadAll()), "whole");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(File, OnlyTheOwnerCanReadWhatWasWritten) {
  const TemporaryFolder folder;
  const fs::perms owner = fs::perms::owner_read | fs::perms::owner_write;
  File::Create(folder / "a", Overwrite::kNo);
  EXPECT_EQ(fs::status(folder / "a").permissions(), owner);
  fs::permissions(folder / "a", fs::perms::all);
  File::Create(folder / "a", Overwrite::kYes);
  EXPECT_EQ(fs::status(folder / "a").permissions(), owner);
}

TEST(File, AFullDiskIsNamed) {
  EXPECT_THAT([] { File::Create("/dev/full", Overwrite::kNo).Append(AsBytes("x")); },
              ThrowsMessage<Error>(HasSubstr("/dev/full: No space left")));
}

}  // namespace
}  // namespace warptape::testing
