#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pollux/counters.hpp>
#include <pollux/endpoint.hpp>
#include <pollux/group.hpp>
#include <pollux/options.hpp>
#include <pollux/settings.hpp>
#include <pollux/survey.hpp>

namespace pollux {

namespace channel {
class Driver;
class Host;
struct Enrolment;
}  // namespace channel

/// Where `polluxd` listens, unless it or `POLLUX_SOCKET` says otherwise.
inline constexpr std::string_view kDefaultSocket = "/run/pollux/polluxd.sock";

/// A process's place on the network. Any thread may call it. Its engines run until it and all of
/// its endpoints, senders and regions have gone.
class Node {
 public:
  /// Starts the EAL, the ports and the engines, which a process can do once. Needs
  /// `libpollux-engine`. Throws `Error`.
  [[nodiscard]] static Node launch(const Settings& settings);
  [[nodiscard]] static Node launch(int argc, const char* const* argv) {
    return launch(Settings::parse(argc, argv));
  }

  /// Uses the engines of a `polluxd`, and needs neither privileges nor DPDK. An empty `socket`
  /// means `POLLUX_SOCKET`, or else `kDefaultSocket`. Throws `Error`.
  [[nodiscard]] static Node attach(std::string_view socket = {},
                                   std::vector<std::string> arguments = {});

  /// Launches if there are EAL arguments or an `interface`, and otherwise attaches. Needs
  /// `libpollux-engine`.
  [[nodiscard]] static Node start(const Settings& settings);
  [[nodiscard]] static Node start(int argc, const char* const* argv) {
    return start(Settings::parse(argc, argv));
  }

  /// For whatever runs engines: `launch`, and the simulator.
  explicit Node(std::shared_ptr<channel::Host> host, std::vector<std::string> arguments = {});

  /// Where an address has several engines, the port decides which the endpoint lives on, and port 0
  /// takes them in rotation. Throws `Error` if the port is taken or an option is out of range.
  [[nodiscard]] Endpoint open(const EndpointOptions& options = {});

  /// Makes this node the owner of a new group, and returns its first member. Throws `Error`.
  [[nodiscard]] Group create_group(std::string_view name, const GroupSettings& settings = {},
                                   const MemberOptions& options = {});
  /// Joins the group that the node at `owner`, "192.0.2.1", has created or soon will. Throws
  /// `Error` if the group is full, or is not there after `options.timeout`.
  [[nodiscard]] Group join(std::string_view name, std::string_view owner,
                           const MemberOptions& options = {});
  /// The same without waiting. The outcome is a `joined` event for `self()`, or `ended`. Sends wait
  /// for it.
  [[nodiscard]] Group start_join(std::string_view name, std::string_view owner,
                                 const MemberOptions& options = {});

  /// One for each port.
  [[nodiscard]] std::vector<Ipv4> addresses() const;

  /// The sum over all engines. Does not disturb them.
  [[nodiscard]] Counters counters() const;
  /// One for each engine. Throws `Error` if the daemon has gone.
  [[nodiscard]] std::vector<Survey> survey() const;

  /// The command line's arguments that were not Pollux's.
  [[nodiscard]] const std::vector<std::string>& arguments() const noexcept { return arguments_; }

 private:
  [[nodiscard]] std::span<channel::Driver* const> drivers_at(Ipv4 address) const;
  [[nodiscard]] channel::Driver& driver_at(Ipv4 address, std::uint16_t port) const;
  [[nodiscard]] Group enter(const channel::Enrolment& enrolment);

  std::shared_ptr<channel::Host> host_;
  std::vector<std::string> arguments_;
};

}  // namespace pollux
