#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/pinned.hpp"
#include "namespace.hpp"
#include "process.hpp"

namespace pollux::test {

/// The server's end is 192.0.2.1, and the client's 192.0.2.2.
enum class End : std::uint8_t { server, client };

/// Two ports that reach each other and nothing else.
class Network : Pinned {
 public:
  virtual ~Network() = default;

  /// Runs `program` at one end, with the options that come next. `eal` adds to the EAL's arguments.
  [[nodiscard]] Command command(const std::string& program, End end, std::string_view eal) const;

 private:
  /// `program` and the EAL arguments that give it its port.
  [[nodiscard]] virtual Command on_port(const std::string& program, End end) const = 0;
};

class Memif final : public Network {
 public:
  Memif();

 private:
  [[nodiscard]] Command on_port(const std::string& program, End end) const override;

  std::string socket_;
};

/// af_packet on veth, with a namespace for each end and one for a bridge that drops frames.
class LossyVeth final : public Network {
 public:
  explicit LossyVeth(unsigned percent_dropped);

  [[nodiscard]] std::uint64_t frames_dropped() const;

 private:
  [[nodiscard]] Command on_port(const std::string& program, End end) const override;

  std::array<Namespace, 2> ends_;
  Namespace bridge_;
};

}  // namespace pollux::test
