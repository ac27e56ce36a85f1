// Flaws that every checksum misses, because the writer made them.
#include "inspect/verify.h"

#include <gmock/gmock.h>

#include "tests/inspect/program.h"

namespace warptape::testing {
namespace {

class Verify : public Recordings {
 protected:
  std::string Complaint(const Play& play) {
    try {
      std::ignore = VerifyTape(Record(0, play));
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }
};

TEST_F(Verify, AcceptsATapeWithManyKeyFrames) {
  TapeBuilder builder(folder / "a.wtape", level, {.batch_size = 512, .key_frame_spacing = 512});
  const BufferId buffer = builder.Allocate(0x1000, Noise(100'000, 1));
  for (std::uint64_t i = 0; i < 100; ++i) builder.CopyFromHost(buffer, 900 * i, Noise(9, i));
  builder.Finish();
  EXPECT_EQ(VerifyTape(folder / "a.wtape").stops, 100);
}

TEST_F(Verify, FindsAChunkUnderAnotherName) {
  EXPECT_THAT(Complaint([](Program& p) {
                const NamedChunk chunk{.fingerprint = {1, 2}, .bytes = ZeroChunk()};
                p.writer().Store({&chunk, 1});
              }),
              ::testing::HasSubstr("does not match its fingerprint"));
}

TEST_F(Verify, FindsAChunkThatWasNeverStored) {
  EXPECT_THAT(Complaint([](Program& p) {
                const BufferId buffer = p.Fresh(400);
                std::ignore = p.writer().Claim(FingerprintOf(Bytes(400)));
                p.Memset(buffer, 0);
              }),
              ::testing::HasSubstr("does not hold it"));
}

TEST_F(Verify, FindsAListingWhosePtxWasNeverStored) {
  EXPECT_THAT(Complaint([](Program& p) {
                Draft<schema::Definition> definition;
                std::ignore = p.writer().Claim(FingerprintOf(Bytes(9)));
                p.writer().StoreBlob(Bytes(9), definition->initListing().initPtx());
                p.writer().Define(*definition);
              }),
              ::testing::HasSubstr("does not hold it"));
}

}  // namespace
}  // namespace warptape::testing
