#include "cli/view_server.h"

#include <httplib.h>

#include <atomic>

#include "formats/error.h"
#include "formats/random_name.h"

namespace warptape::cli {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

std::string Secret() { return RandomName() + RandomName(); }

// It takes as long wherever the first wrong character is.
bool StartsWithSecret(std::string_view path, std::string_view secret) {
  if (path.size() < secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= path[i] ^ secret[i];
  return difference == 0;
}

// Any port passes, since a tunnel may have another at its near end.
bool NamesThisMachine(std::string_view host) {
  const std::size_t end = host.find_last_not_of("0123456789");
  if (end != std::string_view::npos && host[end] == ':') host = host.substr(0, end);
  return host == kLoopback || host == "localhost" || host == "[::1]";
}

}  // namespace

void Serve(const Site& site, std::uint16_t port,
           const std::function<void(const Addresses&)>& ready) {
  const std::string root = "/" + Secret() + "/";
  const std::string ticket = "/" + Secret();
  std::atomic<bool> ticket_used = false;

  httplib::Server server;
  // The library's default would let another process share the port.
  server.set_socket_options([]([[maybe_unused]] socket_t socket) {
#ifndef _WIN32
    httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1);
#endif
  });
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(0);
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy", "frame-ancestors 'none'"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"}});
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    const auto refuse = [&](int status, const char* why) {
      response.status = status;
      response.set_content(why, "text/plain");
    };
    const std::string rest = request.path.substr(std::min(root.size(), request.path.size()));
    if (!NamesThisMachine(request.get_header_value("Host"))) {
      refuse(httplib::Forbidden_403, "The viewer answers only to 127.0.0.1 and localhost.\n");
    } else if (request.method != "GET") {
      refuse(httplib::MethodNotAllowed_405, "The viewer only reads.\n");
    } else if (StartsWithSecret(request.path, ticket) && !ticket_used.exchange(true)) {
      response.set_redirect(root);
    } else if (!StartsWithSecret(request.path, root)) {
      refuse(httplib::Forbidden_403, "Open the whole address that 'warptape view' printed.\n");
    } else if (rest.empty()) {
      response.set_content(site.page, "text/html; charset=utf-8");
    } else if (rest.starts_with("api/")) {
      response.set_content(
          site.answer(rest.substr(4), {request.params.begin(), request.params.end()},
                      request.is_connection_closed),
          "application/json");
    } else {
      refuse(httplib::NotFound_404, "There is no such page.\n");
    }
    return httplib::Server::HandlerResponse::Handled;
  });

  const int bound = port == 0                              ? server.bind_to_any_port(kLoopback)
                    : server.bind_to_port(kLoopback, port) ? port
                                                           : -1;
  if (bound < 0) {
    throw Error(ErrorKind::kSystem, "cannot listen on {}:{}. Choose another --port.", kLoopback,
                port);
  }
  const std::string origin = fmt::format("http://{}:{}", kLoopback, bound);
  ready({origin + root, origin + ticket});
  server.listen_after_bind();
  throw Error(ErrorKind::kSystem, "cannot take connections on {} any more", origin);
}

}  // namespace warptape::cli
