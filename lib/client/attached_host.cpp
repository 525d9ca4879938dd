#include <chrono>
#include <deque>

#include <pollux/node.hpp>

#include "base/backoff.hpp"
#include "client/attached_driver.hpp"

namespace pollux::client {
namespace {

/// A daemon's engines.
class AttachedHost final : public channel::Host, Clock {
 public:
  explicit AttachedHost(const std::string& path) {
    const auto connection = std::make_shared<Connection>(path);
    for (std::size_t engine = 0; engine < connection->addresses().size(); ++engine) {
      drivers_.push_back(&engines_.emplace_back(connection, static_cast<std::uint8_t>(engine)));
    }
  }

  [[nodiscard]] std::span<channel::Driver* const> drivers() noexcept override { return drivers_; }
  [[nodiscard]] const Clock& clock() const noexcept override { return *this; }
  void relax(std::uint64_t streak) noexcept override { relax_thread(streak, *this); }
  void pause(Instant since, Instant deadline) noexcept override {
    pause_thread(since, deadline, *this, Idle::adaptive);
  }
  [[nodiscard]] Duration patience() const noexcept override { return kPatience; }

 private:
  [[nodiscard]] Instant now() const noexcept override {
    return Instant{std::chrono::steady_clock::now().time_since_epoch()};
  }

  std::deque<AttachedDriver> engines_;
  std::vector<channel::Driver*> drivers_;
};

}  // namespace
}  // namespace pollux::client

pollux::Node pollux::Node::attach(std::string_view socket, std::vector<std::string> arguments) {
  return Node{std::make_shared<client::AttachedHost>(std::string{socket}), std::move(arguments)};
}
