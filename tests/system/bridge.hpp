#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>

#include "base/pinned.hpp"
#include "namespace.hpp"
#include "process.hpp"

namespace pollux::test {

/// Hosts on af_packet, each in a namespace of its own, on a bridge in another. Host 1 is 192.0.2.1.
/// Needs what `Namespace::possible` asks.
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
  [[nodiscard]] std::uint64_t read_counter(const std::string& name, const std::string& field) const;

  Namespace switch_;
  std::deque<Namespace> hosts_;
};

}  // namespace pollux::test
