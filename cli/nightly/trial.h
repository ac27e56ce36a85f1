// One cell's way through a night. It goes in rounds, since a cluster takes each as one job array:
// all of a round's tasks are done before the next is asked for.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cli/nightly/comparison.h"
#include "cli/nightly/recording.h"
#include "formats/archive.h"

namespace warptape::cli::nightly {

enum class Purpose : std::uint8_t {
  kCompare,
  kApprove,  // What runs well becomes the baseline.
  kBisect,   // Nothing is kept, and only the verdict counts.
};

enum class Round : std::uint8_t { kRecord, kExplain, kTime, kTimeAgain };

class Trial {
 public:
  // `series` and `night` name its entry in the archive. `folder` is for its own use.
  Trial(const Cell& cell, Purpose purpose, ArchiveWriter& archive, std::string series,
        const std::string& night, std::filesystem::path folder);

  // Neither throws: what goes wrong becomes the verdict.
  [[nodiscard]] std::vector<Task> TasksFor(Round round);
  [[nodiscard]] Result Finish();

 private:
  [[nodiscard]] std::vector<Task> Plan(Round round);
  [[nodiscard]] Task NewTask(const std::string& label, std::vector<std::string> options);
  void Store(const std::string& label, Recording& recording);
  void Take(const std::string& label, Recording recording);
  void Guard(const std::function<void()>& step);

  void JudgeFirst();
  [[nodiscard]] std::vector<Task> Explanations();
  void Explain();
  // The diff of the two full captures, if it can be trusted.
  [[nodiscard]] std::optional<Compared> CompareCaptures();
  void TellFlakyFromRegression(const Compared& shown);
  void JudgeTimes(const std::string& label);

  void Show(CaseVerdict verdict, const Compared& compared);
  void AddLine(std::string_view label, std::string_view text);
  [[nodiscard]] std::vector<JobTape> InBaseline(const std::string& label) const;

  const Purpose purpose_;
  ArchiveWriter& archive_;
  const std::string series_;
  const std::string entry_;
  const std::filesystem::path folder_;

  // A round can have several tasks.
  std::mutex mutex_;
  Result result_;
  bool broken_ = false;
  std::map<std::string, Recording> recordings_;
  std::optional<Compared> first_;
};

}  // namespace warptape::cli::nightly
