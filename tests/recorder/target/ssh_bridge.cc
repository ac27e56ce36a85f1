// The ssh.exe of the tests under Wine, which cannot give its pipes to a Linux program. It passes
// its arguments and streams to a port on loopback, where the test runs the real ssh with them.
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <winsock2.h>

#include <array>
#include <cstdlib>
#include <string>
#include <thread>

int main(int argc, char** argv) {
  WSADATA library;
  WSAStartup(MAKEWORD(2, 2), &library);
  const SOCKET test = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET};
  address.sin_port = htons(static_cast<u_short>(std::stoi(std::getenv("SSH_BRIDGE_PORT"))));
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (connect(test, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return 255;

  std::string arguments;
  for (int i = 1; i < argc; ++i) arguments += std::string(argv[i]) + (i + 1 < argc ? '\0' : '\n');
  send(test, arguments.data(), static_cast<int>(arguments.size()), 0);

  for (const int stream : {0, 1}) setmode(stream, O_BINARY);
  constexpr int kSize = 65536;
  std::thread([test] {
    std::array<char, kSize> block{};
    for (int size; (size = read(0, block.data(), kSize)) > 0;) send(test, block.data(), size, 0);
    shutdown(test, SD_SEND);
  }).detach();
  std::array<char, kSize> block{};
  for (int size; (size = recv(test, block.data(), kSize, 0)) > 0;) write(1, block.data(), size);
}
#endif
