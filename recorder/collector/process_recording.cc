#include "recorder/collector/process_recording.h"

#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "recorder/collector/live_halts.h"
#include "recorder/collector/replays.h"
#include "recorder/collector/run_watch.h"
#include "recorder/collector/tape_names.h"
#include "recorder/collector/toolkit.h"
#include "recorder/collector/write_back.h"
#include "recorder/tools/nvdisasm.h"

namespace warptape::collector {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Clock = std::chrono::steady_clock;

// How long the end of a recording waits for listings that no halt needs.
constexpr auto kListingGrace = 250ms;

// Tapes get shared, so they hold no other part of the environment.
constexpr std::array kKeptVariables{
    "CUBLAS_WORKSPACE_CONFIG", "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_DEVICE_ORDER",
    "CUDA_DISABLE_PTX_JIT",    "CUDA_FORCE_PTX_JIT",          "CUDA_LAUNCH_BLOCKING",
    "CUDA_MODULE_LOADING",     "CUDA_VISIBLE_DEVICES",        "NVIDIA_TF32_OVERRIDE",
    "PYTORCH_ALLOC_CONF",      "PYTORCH_CUDA_ALLOC_CONF"};

template <typename List>
void Fill(List list, const std::vector<std::string>& texts) {
  for (unsigned i = 0; i < list.size(); ++i) {
    if constexpr (std::is_same_v<List, capnp::List<capnp::Data>::Builder>) {
      list.set(i, AsData(AsBytes(std::string_view(texts[i]))));
    } else {
      list.set(i, texts[i].c_str());
    }
  }
}

// One of a count, for as long as it lives.
class Share {
 public:
  explicit Share(std::atomic<int>& count) : count_(count) { ++count_; }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { --count_; }

 private:
  std::atomic<int>& count_;
};

unsigned Count(const std::vector<std::string>& texts) {
  return static_cast<unsigned>(texts.size());
}

void DescribeRun(const Setup& setup, schema::Run::Builder run) {
  const Options& options = setup.options;
  std::vector<std::string> kept;
  for (const char* name : kKeptVariables) {
    if (const auto value = setup.environment.Get(name)) kept.push_back(name + ('=' + *value));
  }
  run.setLevel(options.choices.level);
  run.setLive(options.choices.live);
  Fill(run.initArguments(Count(options.program)), options.program);
  Fill(run.initEnvironment(Count(kept)), kept);
  Fill(run.initSelection(Count(options.choices.selection)), options.choices.selection);
  std::error_code ignored;
  run.setFolder(AsData(AsBytes(std::string_view(std::filesystem::current_path(ignored).native()))));
  run.setHost(HostName().c_str());
  run.setStartedAt(setup.started.time_since_epoch() / 1ns);
  run.setRecorder(WARPTAPE_VERSION);
}

}  // namespace

ProcessRecording::ProcessRecording(Setup& setup, std::filesystem::path path,
                                   std::optional<int> rank)
    : setup_(setup),
      path_(std::move(path)),
      writer_(File::Create(path_, setup.options.overwrite)),
      keeper_(writer_, setup.budget,
              {.level = setup.options.choices.level,
               .last = setup.options.choices.keep_last,
               .folder = ScratchFolder(path_)}),
      code_(writer_, {.disassembler = tools::Nvdisasm(FindTool("nvdisasm", setup.environment)),
                      .early_modules = setup.early_listings.exchange(0)}) {
  Draft<schema::Definition> definition;
  DescribeRun(setup, definition->initRun());
  definition->getRun().setRank(rank.value_or(-1));
  writer_.Define(*definition);
  writer_.Flush();
  for (const Fingerprint& chunk : setup.options.known_chunks) std::ignore = writer_.Claim(chunk);
}

void ProcessRecording::Follow(Peer agent) {
  process_ = agent.process;
  following_ = running_ = true;
  thread_ = std::jthread([this, socket = std::move(agent.socket)]() mutable {
    HaltBook book(setup_, writer_, code_);
    try {
      Record(std::move(socket), book);
      FinishHalts(book, keeper_, path_);
      has_fatal_stop_ = book.fatal.has_value();
    } catch (const std::exception& error) {
      AddProblem(fmt::format("the recording ended early: {}", error.what()),
                 schema::Gap::Subject::STATE);
    }
    problems_.insert(problems_.end(), book.writer.problems().begin(), book.writer.problems().end());
    unhit_ = book.WhyUnhit();
    following_ = running_ = false;
  });
}

void ProcessRecording::AddProblem(const std::string& problem, schema::Gap::Subject subject) {
  const std::scoped_lock lock(mutex_);
  problems_.push_back(problem);
  if (!writer_.failed()) writer_.AddGap(subject, problem);
}

void ProcessRecording::Finish(const std::optional<ProgramEnding>& program, Outcome& outcome) {
  if (thread_.joinable()) thread_.join();
  Draft<schema::Definition> definition;
  schema::Ending::Builder ending = definition->initEnding();
  ending.setDuration(
      ((program ? program->time : std::max(ended_, setup_.started)) - setup_.started) / 1ns);
  if (program) ending.setOutputTail(AsData(program->output_tail));
  if (finding_ && finding_->kind == Finding::Kind::kHang) {
    ending.setHang();
  } else if (!program) {
    ending.setUnknown();
  } else if (WIFSIGNALED(program->wait_status)) {
    ending.setSignal(WTERMSIG(program->wait_status));
  } else {
    ending.setExitStatus(WEXITSTATUS(program->wait_status));
  }
  try {
    if (!writer_.failed()) {
      keeper_.Close(setup_.workers);  // For a recording that ended early.
      code_.Finish(kListingGrace);
      writer_.Flush();
      writer_.Define(*definition);
      writer_.Finish();
      outcome.tapes.push_back({.path = path_,
                               .counts = writer_.counts(),
                               .size = writer_.size(),
                               .gaps = writer_.gaps(),
                               .finding = finding_,
                               .has_fatal_stop = has_fatal_stop_});
    }
  } catch (const Error& error) {
    problems_.emplace_back(error.what());
  }
  outcome.problems.insert(outcome.problems.end(), problems_.begin(), problems_.end());
}

void ProcessRecording::Record(Descriptor socket, HaltBook& book) {
  const Choices& choices = setup_.options.choices;
  AgentConnection agent(std::move(socket));
  ReportRouter router(agent, keeper_, code_, setup_.workers, choices,
                      /*has_cupti=*/!setup_.debuggable());
  router.on_kernel = [&](schema::Kernel::Reader kernel) { return book.AddKernel(kernel); };
  router.on_launch = [&](std::uint32_t kernel) { ++book.launches[kernel]; };
  RunWatch watch(setup_, router, keeper_);
  const std::jthread write_back(WriteBack, path_);
  SendSettings(agent);
  LiveHalts halts(book, process_, mutex_, router, keeper_);
  if (setup_.debuggable()) {
    agent.WaitForByte();
    if (choices.live) halts.StartDebugging();
    agent.SendByte();
  }
  try {
    Pump(agent, router, watch, halts);
  } catch (...) {
    agent.HangUp();  // Now, since the debugger's thread ends only once the program gets on.
    throw;
  }
  running_ = false;
  ended_ = std::chrono::system_clock::now();
  halts.Join();
  router.Finish();
  finding_ = watch.finding();
  if (finding_) {
    setup_.ending = true;
    writer_.AddGap(schema::Gap::Subject::STATE,
                   fmt::format("the recording was ended: {}", finding_->text),
                   OperationId{writer_.counts().operations});
  }
  if (!router.failure().empty()) problems_.push_back(router.failure());
}

void ProcessRecording::SendSettings(AgentConnection& agent) const {
  const Choices& choices = setup_.options.choices;
  const std::vector<std::string> folders = CuptiFolders(setup_.environment);
  Draft<protocol::Settings> settings;
  settings->setLevel(choices.level);
  settings->setLive(setup_.debuggable());
  settings->setReachable(choices.reachable);
  settings->setByName(!choices.kernel_name.empty());
  settings->setLaunchSkip(choices.launch_skip);
  settings->setLaunchCount(choices.launch_count);
  Fill(settings->initNvtxInclude(Count(choices.nvtx_include)), choices.nvtx_include);
  Fill(settings->initNvtxExclude(Count(choices.nvtx_exclude)), choices.nvtx_exclude);
  Fill(settings->initCuptiFolders(Count(folders)), folders);
  agent.Send(settings.message());
}

void ProcessRecording::Pump(AgentConnection& agent, ReportRouter& router, RunWatch& watch,
                            LiveHalts& halts) {
  // What a killed recorder can lose. Flushing more often would cost compression.
  constexpr auto kFlushInterval = 200ms;
  // The GPU cannot wake us, so this polls: often while it is busy, and seldom while it is not.
  constexpr std::chrono::microseconds kShortestRest = 20us;
  constexpr std::chrono::microseconds kLongestRest = 1ms;
  auto flushed = Clock::now();
  bool killed = false;
  std::optional<Share> unseen(std::in_place, setup_.unseen);
  for (auto rest = kShortestRest; !agent.closed(); agent.Wait(rest)) {
    std::unique_lock lock(mutex_);
    const bool moved = router.Pump();
    halts.Tend(agent);
    // Without sweeps nothing waits for us, and looking less often keeps the agent's cache warm.
    const bool hurry =
        router.busy() || (moved && setup_.options.choices.level != schema::Level::TRACE);
    rest = hurry ? kShortestRest : std::min(2 * rest, kLongestRest);
    const auto now = Clock::now();
    watch.Look(now);
    if (now - flushed > kFlushInterval) {
      writer_.Flush();
      flushed = Clock::now();
    }
    if (watch.finding() && watch.finding()->kind == Finding::Kind::kHang) setup_.hangs = true;
    if (watch.finding()) setup_.ending = true;
    if (!setup_.ending || agent.closed()) continue;
    lock.unlock();
    if (unseen && setup_.hangs) {
      halts.TakeHang(watch.finding() ? watch.finding()->text : "another process of the job hangs");
    }
    unseen.reset();
    if (setup_.unseen == 0 && !std::exchange(killed, true)) halts.Kill();
  }
}

}  // namespace warptape::collector
