// A process launches once, so interfaces_test.cpp runs these tests once for each way to run.
#pragma once

#include <catch2/catch.hpp>
#include <chrono>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include <pollux/pollux.hpp>

namespace pollux::test {

/// Only a test that fails waits this long.
inline constexpr std::chrono::seconds kPatience{15};

/// The node's command line, from `POLLUX_TEST_NODE`.
inline std::vector<char*>& node_arguments() {
  static std::vector<std::string> words;
  static std::vector<char*> pointers;
  if (words.empty()) {
    const char* const line = std::getenv("POLLUX_TEST_NODE");
    if (line == nullptr) FAIL("set POLLUX_TEST_NODE to the arguments of Node::start");
    std::istringstream text{std::string{"interfaces "} + line};
    words.assign(std::istream_iterator<std::string>{text}, {});
    for (std::string& word : words) pointers.push_back(word.data());
  }
  return pointers;
}

inline Node& node() {
  static Node started =
      Node::start(static_cast<int>(node_arguments().size()), node_arguments().data());
  return started;
}

/// Small limits, which are soon reached, and no watchdog to hide a lost wake-up.
inline constexpr EndpointOptions kStrict{
    .receive_budget = 4 * kSmallestLimit, .send_budget = 64 * kSmallestLimit, .watchdog = kForever};

}  // namespace pollux::test
