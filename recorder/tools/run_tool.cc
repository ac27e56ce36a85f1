#include "recorder/tools/run_tool.h"

#include <condition_variable>
#include <csignal>
#include <future>
#include <mutex>

#include "recorder/target/subprocess.h"

namespace warptape::tools {
namespace {

void Kill(const target::Subprocess& process) {
#ifndef _WIN32
  kill(-process.id(), SIGKILL);
#endif
  process.Terminate();
}

}  // namespace

std::string ToolResult::Failure() const {
  if (timed_out) return "it did not finish in time";
  for (std::string_view text : {std::string_view(errors), std::string_view(output)}) {
    text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
    if (!text.empty()) return std::string(text.substr(text.rfind('\n') + 1, 300));
  }
  return fmt::format("it ended with status {}", status);
}

ToolResult RunTool(const std::vector<std::string>& command, std::chrono::seconds limit,
                   const std::stop_token& stop) {
  target::Subprocess process(command, {.leads_group = true});
  process.input.Close();

  std::mutex mutex;
  std::condition_variable_any changed;
  int open = 2;
  const auto read = [&](const target::Stream& stream) {
    std::string text = stream.ReadToEnd();
    const std::scoped_lock lock(mutex);
    --open;
    changed.notify_one();
    return text;
  };
  auto output = std::async(std::launch::async, read, std::cref(process.output));
  auto errors = std::async(std::launch::async, read, std::cref(process.errors));
  std::unique_lock lock(mutex);
  const bool ended = changed.wait_for(lock, stop, limit, [&] { return open == 0; });
  lock.unlock();
  if (!ended) Kill(process);
  ToolResult result{.timed_out = !ended, .output = output.get(), .errors = errors.get()};
  result.status = process.Wait();
  return result;
}

}  // namespace warptape::tools
