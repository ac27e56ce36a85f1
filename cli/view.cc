#include <unistd.h>

#include <cstdlib>
#include <future>
#ifdef __linux__
#include <sys/resource.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/damage.h"
#include "cli/diff_rules.h"
#include "cli/disassembler.h"
#include "cli/print.h"
#include "cli/view_api.h"
#include "cli/view_page.h"
#include "cli/view_server.h"
#include "formats/portable_errors.h"
#include "recorder/target/subprocess.h"

namespace warptape::cli {
namespace {

struct ViewRequest {
  std::string a;
  std::optional<std::string> b;
  RuleOptions rules;
  std::optional<std::uint64_t> port;
  bool open = false;
  bool no_open = false;
};

// Empty where there is no screen, since a browser for the terminal could not show the page.
std::vector<std::string> BrowserCommand() {
  const char* chosen = std::getenv("BROWSER");
  if (chosen != nullptr && *chosen != '\0') return {chosen};
#if defined(_WIN32)
  return {"rundll32.exe", "url.dll,FileProtocolHandler"};
#elif defined(__APPLE__)
  return {"open"};
#else
  if (std::getenv("DISPLAY") == nullptr && std::getenv("WAYLAND_DISPLAY") == nullptr) return {};
  return {"xdg-open"};
#endif
}

void OpenBrowser(const Addresses& addresses, std::optional<target::Subprocess>& browser) {
  std::vector<std::string> command = BrowserCommand();
  if (command.empty()) return Note("there is no screen here. Forward the port with ssh -L.");
  command.push_back(addresses.ticket);
  try {
    browser.emplace(command, target::SpawnOptions{.shares_errors = true, .leads_group = true});
  } catch (const Error& error) {
    Note(error.what());
  }
}

// A full read takes every core for seconds. At a lower priority, the next step goes first.
std::string InBackground(const std::function<std::string()>& work) {
  const auto politely = [&] {
#ifdef __linux__
    // It holds for this thread and those that it starts. None can take it back, hence a new one.
    setpriority(PRIO_PROCESS, 0, 5);
#endif
    return work();
  };
  return std::async(std::launch::async, [&] { return WithPortableErrors(politely); }).get();
}

int RunView(const ViewRequest& request) {
  if (request.port > UINT16_MAX) throw Error(ErrorKind::kUsage, "--port goes up to {}", UINT16_MAX);
#ifdef __GLIBC__
  // Otherwise each of the server's threads keeps the largest blocks that it has ever freed.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
#endif
  const Tape a(PathOf(request.a), {.tell = NoteDamage, .end_at_damage = true});
  std::optional<Tape> b;
  if (request.b) b.emplace(PathOf(*request.b), Salvage{.tell = NoteDamage, .end_at_damage = true});
  viewer::Session session(a, b ? &*b : nullptr, request.rules.Load(), LocalDisassembler());
  // The browser takes a while to start, and a long tape to load.
  session.Prepare();

  const auto answer = [&](const std::string& name, const Parameters& query, const auto& abandoned) {
    const auto work = [&] { return Answer(name, session, query, {}, abandoned).Compact(); };
    return query.contains("effort") ? InBackground(work) : work();
  };
  const Site site{LivePage(), answer};
  const bool terminal = isatty(STDOUT_FILENO) != 0;
  std::optional<target::Subprocess> browser;
  Serve(site, static_cast<std::uint16_t>(request.port.value_or(0)),
        [&](const Addresses& addresses) {
          Line("{}", addresses.page);
          if (std::fflush(stdout) != 0) throw SystemError("cannot write the output");
          if (terminal) Note("the viewer runs until you press Ctrl-C");
          if (request.open || (terminal && !request.no_open)) OpenBrowser(addresses, browser);
        });
  return 0;
}

}  // namespace

Run View(Options options) {
  const auto request = std::make_shared<ViewRequest>();
  options.Required("TAPE", request->a, "A .wtape file");
  options.Add("OTHER", request->b, "A tape to compare with it");
  request->rules.Declare(options);
  options.Add("--port", request->port, "The port on 127.0.0.1; by default any that is free");
  options.Flag("--open", request->open, "Start the browser even where the output is no terminal");
  options.Flag("--no-open", request->no_open, "Only print the address");
  return [request] { return RunView(*request); };
}

}  // namespace warptape::cli
