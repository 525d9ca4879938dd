#pragma once

#include <pollux/pollux.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "control.hpp"
#include "plan.hpp"
#include "result.hpp"

namespace pollux::perf {

/// A test that a client has asked for, and where to serve it.
struct Commission {
  Node* node = nullptr;
  Ipv4 address = Ipv4::any;
  Ipv4 client = Ipv4::any;
  control::Open request;
};

/// The server's side of one test: an endpoint or a membership for each of the client's lanes, and
/// the loop over them.
class Responder {
 public:
  /// Throws `Error`.
  [[nodiscard]] static std::unique_ptr<Responder> open(const Commission& commission);

  Responder() = default;
  Responder(const Responder&) = delete;
  Responder& operator=(const Responder&) = delete;
  Responder(Responder&&) = delete;
  Responder& operator=(Responder&&) = delete;
  virtual ~Responder() = default;

  [[nodiscard]] virtual std::vector<control::Door> doors() const = 0;

  /// Serves each endpoint `turns` times, and returns how many messages that was. Throws `Error`.
  virtual std::uint64_t serve(unsigned turns) = 0;

  /// Whether any of the messages that each lane has `sent` are still to be counted here.
  [[nodiscard]] virtual bool awaits(std::span<const std::uint64_t> sent) const = 0;
  /// What was counted here since the last call.
  [[nodiscard]] virtual Tally settle(std::span<const std::uint64_t> sent) = 0;
};

}  // namespace pollux::perf
