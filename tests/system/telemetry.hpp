#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace pollux::test {

/// Asks a launched program that has `--telemetry`, as dpdk-telemetry.py does.
class TelemetryClient {
 public:
  explicit TelemetryClient(const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    REQUIRE(::connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
    REQUIRE(answer().contains("version"));
  }

  [[nodiscard]] nlohmann::json ask(std::string_view command) const {
    REQUIRE(::send(socket_.get(), command.data(), command.size(), MSG_NOSIGNAL) > 0);
    return answer().front();
  }

 private:
  [[nodiscard]] nlohmann::json answer() const {
    std::array<char, 16384> text{};
    REQUIRE(::recv(socket_.get(), text.data(), text.size() - 1, 0) > 0);
    return nlohmann::json::parse(text.data());
  }

  Descriptor socket_{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
};

}  // namespace pollux::test
