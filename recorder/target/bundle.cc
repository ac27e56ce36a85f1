#include "recorder/target/bundle.h"

#include "formats/file.h"
#include "recorder/target/channel.h"
#include "recorder/target/local_files.h"
#include "recorder/target/subprocess.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMark = "<warptape> ";

// One compound command, so that the shell has read all of it before it runs any. A bundle gets its
// name only once it is whole, and goes after 30 days without use; what a killed shell left, after
// one.
constexpr std::string_view kScript = R"sh({{
  say() {{ printf '\n<warptape> %s\n' "$*"; }}
  fail() {{ rm -rf "$part"; say "failed $*"; exit 1; }}
  try() {{ why=$("$@" 2>&1) || fail "cannot keep files in $root: ${{why##*: }}"; }}
  take() {{ head -c "$2" > "$1" && [ "$(wc -c < "$1")" -eq "$2" ] && chmod 700 "$1"; }}
  receive() {{ say "send $1"; try take "$part/$1" "$2"; }}
  part=
  root={folder}
  case $root in
    '') root=${{XDG_CACHE_HOME:-$HOME/.cache}}/warptape ;;
    '~'/*) root=$HOME/${{root#??}} ;;
    [!/]*) root=$PWD/$root ;;
  esac
  bundle=$root/bundles/{key}
  if [ ! -d "$bundle" ]; then
    [ "$(uname -sm)" = 'Linux x86_64' ] || fail "a target must be Linux x86_64, not $(uname -sm)"
    part=$bundle.$$
    trap 'rm -rf "$part"; exit 1' HUP PIPE TERM
    try mkdir -p -m 700 "$root" "$part/bin" "$part/lib"
    {receive}
    why=$("$part/bin/warptape" --version 2>&1) || fail "warptape does not run in $root: $why"
    mv -T "$part" "$bundle" 2> /dev/null || rm -rf "$part"
    find "$root/bundles" -mindepth 1 -maxdepth 1 \( -mtime +30 -o -name '*.*' -mtime +0 \) \
      -exec rm -rf {{}} +
  fi
  touch "$bundle"
  exec "$bundle/bin/warptape" runner "$root"
}}
)sh";

// Skips whatever the login scripts print. Takes one byte at a time, to leave the runner's alone.
std::string NextRequest(const Stream& from_shell) {
  std::string line;
  for (std::byte byte{}; from_shell.Fill({&byte, 1});) {
    if (byte != std::byte{'\n'}) {
      line += static_cast<char>(byte);
    } else if (line.starts_with(kMark)) {
      return line.substr(kMark.size());
    } else {
      line.clear();
    }
  }
  throw ConnectionLost();
}

}  // namespace

Bundle::Bundle() {
  const fs::path self = RunningExecutable();
  fs::path prefix = self.parent_path().parent_path();
#ifdef __linux__
  fs::path binary = self;
#else
  fs::path binary = self.parent_path() / "warptape";
#endif
  // Where a build without the recorder has the Linux program's own name, as on macOS.
  if (const fs::path apart = prefix / "lib/warptape-linux"; fs::exists(apart)) {
    prefix = apart;
    binary = apart / "bin/warptape";
  }
  const std::string agent = "lib/libwarptape-agent.so";
  std::string keys;
  for (const auto& [name, path] : FileSet{{"bin/warptape", binary}, {agent, prefix / agent}}) {
    if (!fs::exists(path)) {
      throw Error(ErrorKind::kSystem, "a target needs {}, which this installation lacks",
                  path.string());
    }
    parts_.push_back({.name = name, .bytes = File::Open(path).ReadAll()});
    keys += ShortKey(AsText(parts_.back().bytes));
  }
  key_ = ShortKey(keys);
}

std::string Bundle::Script(const std::string& folder) const {
  std::string receive;
  for (const Part& part : parts_) {
    receive += fmt::format("receive {} {}; ", part.name, part.bytes.size());
  }
  return fmt::format(kScript, fmt::arg("folder", QuoteForShell(folder)), fmt::arg("key", key_),
                     fmt::arg("receive", receive));
}

void Bundle::StartRunner(const Stream& from_shell, const Stream& to_shell, const std::string& host,
                         const std::string& folder, Observer& observer,
                         const std::function<void()>& answered) const {
  to_shell.Write(AsBytes(Script(folder)));
  constexpr std::string_view kFailed = "failed ";
  while (true) {
    const std::string request = NextRequest(from_shell);
    answered();
    if (request == "ready") return;
    if (request.starts_with(kFailed)) {
      throw Error(ErrorKind::kSystem, "on {}: {}", host, request.substr(kFailed.size()));
    }
    for (const auto& [name, bytes] : parts_) {
      if (request != "send " + name) continue;
      for (std::size_t done = 0; done < bytes.size();) {
        const std::size_t size = std::min(kBlockSize, bytes.size() - done);
        if (!to_shell.Write(Slice(bytes, done, size))) break;
        observer.Progress("Installing " + name, done += size, bytes.size());
      }
    }
  }
}

void AwaitRunner(const Stream& from_runner) {
  while (NextRequest(from_runner) != "ready") {
  }
}

}  // namespace warptape::target
