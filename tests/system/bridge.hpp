#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>

#include "base/pinned.hpp"
#include "process.hpp"

namespace pollux::test {

/// Hosts on af_packet, each in a namespace of its own, on a bridge in another. Host 1 is 192.0.2.1.
/// Needs what `LossyVeth::possible` asks.
class Bridge : Pinned {
 public:
  explicit Bridge(std::size_t hosts);

  /// Runs `program` at a host, with the options that come next.
  [[nodiscard]] Command command(const Command& program, std::size_t host) const;

  void drop(unsigned percent) const;
  /// Drops all that a host sends once it has sent `bytes`.
  void cut_off_after(std::size_t host, std::size_t bytes) const;

  [[nodiscard]] std::uint64_t frames_dropped() const;
  [[nodiscard]] std::uint64_t bytes_sent_by(std::size_t host) const;

 private:
  [[nodiscard]] Command enter(std::size_t space) const;
  /// Gives `script` to a program in a namespace, and returns its output. Throws if it fails.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::string must_run(std::size_t space, std::string_view program, std::string_view script) const;
  [[nodiscard]] std::uint64_t read_counter(const std::string& name, const std::string& field) const;

  /// Each keeps a namespace alive: the bridge's, and then the hosts'.
  std::deque<Process> holders_;
};

}  // namespace pollux::test
