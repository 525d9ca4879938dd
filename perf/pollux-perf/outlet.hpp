#pragma once

#include <pollux/pollux.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "plan.hpp"
#include "test_endpoint.hpp"

namespace pollux::perf {

/// Where a lane's messages leave: an endpoint that is aimed at the server's, or for a multicast a
/// new group, which the servers join.
class Outlet {
 public:
  /// Throws `Error`.
  Outlet(Node& node, Ipv4 address, const Plan& plan, const std::string& group_name) {
    if (plan.test == Test::multicast) {
      group_.emplace(node.create_group(group_name, group_settings(plan),
                                       {.address = address, .own_messages = plan.own_messages}));
    } else {
      endpoint_.emplace(node, address, plan);
    }
  }

  void aim_at(const Peer& peer) noexcept { peer_ = peer; }

  /// Not for a multicast.
  [[nodiscard]] Endpoint& endpoint() noexcept { return *endpoint_; }

  [[nodiscard]] std::string destination() const {
    return group_ ? "the group" : to_string(peer_.address());
  }
  [[nodiscard]] std::size_t frame_capacity() const noexcept {
    return group_ ? group_->frame_capacity() : endpoint_->frame_capacity();
  }
  [[nodiscard]] Buffer allocate(std::size_t size) {
    return group_ ? group_->allocate(size) : endpoint_->allocate(size);
  }

  template <class... Arguments>
  Status try_send(Arguments&&... arguments) noexcept {
    return group_ ? group_->try_send(std::forward<Arguments>(arguments)...)
                  : endpoint_->try_send(peer_, std::forward<Arguments>(arguments)...);
  }
  [[nodiscard]] std::size_t send_burst(std::span<const Bytes> messages) noexcept {
    return group_ ? group_->send_burst(messages) : endpoint_->send_burst(peer_, messages);
  }

  template <class OnMessage, class OnEvent>
  void poll(OnMessage on_message, OnEvent on_event) {
    group_ ? group_->poll(on_message, on_event) : endpoint_->poll(on_message, on_event);
  }
  Status wait(Duration timeout) noexcept {
    return group_ ? group_->wait(timeout) : endpoint_->wait(timeout);
  }

 private:
  std::optional<TestEndpoint> endpoint_;
  Peer peer_;
  std::optional<TestGroup> group_;
};

}  // namespace pollux::perf
