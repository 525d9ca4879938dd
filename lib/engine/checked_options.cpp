#include "engine/checked_options.hpp"

#include <algorithm>
#include <string>

#include <pollux/error.hpp>

namespace pollux::engine {
namespace {

void check_limit(const std::string& name, std::size_t value) {
  if (value < kSmallestLimit) {
    throw UsageError{name + " is " + std::to_string(value) + " bytes: make it at least " +
                     std::to_string(kSmallestLimit)};
  }
}

void check_range(const std::string& name, std::size_t value, std::size_t least, std::size_t most) {
  if (value < least || value > most) {
    throw UsageError{name + " is " + std::to_string(value) + ": make it " + std::to_string(least) +
                     " to " + std::to_string(most)};
  }
}

}  // namespace

void check_options(const EndpointOptions& options) {
  check_limit("receive_budget", options.receive_budget);
  check_limit("send_budget", options.send_budget);
  check_limit("max_message", options.max_message);
  if (options.watchdog <= Duration{})
    throw UsageError{"watchdog is not above zero: give a time, or kForever"};
}

void check_enrolment(const channel::Enrolment& enrolment, Subnet subnet,
                     std::size_t largest_message) {
  const std::string& name = enrolment.name;
  check_range("the length of the group's name", name.size(), 1, kMaxGroupName);
  if (std::ranges::any_of(name,
                          [](unsigned char letter) { return letter < ' ' || letter == 0x7f; })) {
    throw UsageError{"the group's name has a control character in it: use printable ones"};
  }
  if (!enrolment.settings) return subnet.check_reaches("owner", enrolment.owner);
  const GroupSettings& settings = *enrolment.settings;
  check_range("fanout", settings.fanout, 1, kMaxFanout);
  check_range("window", settings.window, kMinGroupWindow, kMaxGroupWindow);
  check_range("max_members", settings.max_members, 1, kMaxMembers);
  check_range("max_message", settings.max_message, kSmallestLimit, largest_message);
  if (settings.slow_after <= Duration{})
    throw UsageError{"slow_after is not above zero: give a time"};
}

}  // namespace pollux::engine
