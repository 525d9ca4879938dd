#pragma once

#include <pollux/pollux.hpp>

#include <cstddef>
#include <string>
#include <utility>

#include "plan.hpp"

namespace pollux::perf {

/// An endpoint that does not drain when dropped: by then its test has been counted, or has failed.
class TestEndpoint : public Endpoint {
 public:
  explicit TestEndpoint(Endpoint opened) noexcept : Endpoint{std::move(opened)} {}

  /// One for the test's own messages. Throws `Error`.
  TestEndpoint(Node& node, Ipv4 address, const Plan& plan)
      : Endpoint{node.open(endpoint_options(plan, address))} {
    if (may_lose(plan) && plan.size > frame_capacity()) {
      throw UsageError{"an unreliable message must fit one frame: use --size " +
                       std::to_string(frame_capacity()) + " or less, or another --mode"};
    }
  }

  TestEndpoint(TestEndpoint&&) = delete;
  TestEndpoint& operator=(TestEndpoint&&) = delete;
  TestEndpoint(const TestEndpoint&) = delete;
  TestEndpoint& operator=(const TestEndpoint&) = delete;
  ~TestEndpoint() { static_cast<void>(close(Duration::zero())); }
};

/// The same for a membership.
class TestGroup : public Group {
 public:
  explicit TestGroup(Group joined) noexcept : Group{std::move(joined)} {}

  TestGroup(TestGroup&&) = delete;
  TestGroup& operator=(TestGroup&&) = delete;
  TestGroup(const TestGroup&) = delete;
  TestGroup& operator=(const TestGroup&) = delete;
  ~TestGroup() { static_cast<void>(leave(Duration::zero())); }
};

}  // namespace pollux::perf
