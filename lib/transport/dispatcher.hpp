#pragma once

#include <cstddef>
#include <span>

#include "transport/acceptor.hpp"
#include "transport/context.hpp"
#include "transport/datagram_receiver.hpp"
#include "transport/defragmenter.hpp"

namespace pollux::transport {

/// Takes each received frame to the flow that it belongs to, or else to the acceptor.
class Dispatcher : Pinned {
 public:
  Dispatcher(Context& context, Acceptor& acceptor)
      : context_{context}, acceptor_{acceptor}, datagrams_{context} {}

  /// Handles a burst, and says whether there was one.
  ///
  /// If it `may_hurry` and the burst is one request or reply, it only delivers that. The clock and
  /// the acknowledgement in it wait for `catch_up`, by when the answer may be on its way.
  bool receive(bool may_hurry) noexcept {
    const std::span<pmd::Packet> burst = context_.interface.receive();
    if (burst.empty()) {
      context_.scheduler.absence().on_burst(0);
      return false;
    }
    if (may_hurry && burst.size() == 1) {
      if (!continue_rally(burst.front())) hurry(burst.front());
    } else {
      dispatch(burst);
    }
    return true;
  }
  [[nodiscard]] bool is_hurried() const noexcept { return put_off_; }
  bool catch_up() noexcept {
    if (!put_off_) return false;
    take_put_off();
    return true;
  }

 private:
  /// Fetches the state of all the burst's flows at once, where handling it would wait for each.
  void warm_flows(std::span<const pmd::Packet> burst) const noexcept;
  void dispatch(std::span<pmd::Packet> burst) noexcept;
  void hurry(pmd::Packet& packet) noexcept;
  /// False, having done nothing, unless it is the next frame of a rally and there is room.
  [[nodiscard]] bool continue_rally(pmd::Packet& packet) noexcept;
  /// Handles a `more` frame, and returns how many of `rest` it has taken as well.
  [[nodiscard]] std::size_t on_middle(const net::Datagram& datagram, pmd::Packet& packet,
                                      std::span<pmd::Packet> rest) noexcept;
  void dispatch_one(const net::Datagram& datagram, pmd::Packet& packet) noexcept;
  void take_put_off() noexcept;
  void end_burst(std::size_t frames) noexcept;
  void on_data(PeerRecord& peer, const net::Datagram& datagram, const Frame& frame,
               pmd::Packet& packet) noexcept;
  void on_frame(const net::Datagram& datagram, pmd::Packet& packet) noexcept;
  void on_other(const net::Datagram& datagram, const Frame& frame, pmd::Packet& packet) noexcept;
  void on_flow_frame(const net::Datagram& datagram, const Frame& frame,
                     pmd::Packet& packet) noexcept;
  void on_plain_frame(const net::Datagram& datagram, const Frame& frame,
                      pmd::Packet& packet) noexcept;
  void on_fragment(net::Datagram datagram, const Frame& frame) noexcept;
  void echo(const net::Route& route, const Frame& frame) noexcept;
  void on_ack(const net::Route& route, const Frame& frame) noexcept;
  void on_cookie(const net::Route& route, const Frame& frame) noexcept;
  void on_reset(const net::Route& route, const Frame& frame) noexcept;

  Context& context_;
  Acceptor& acceptor_;
  DatagramReceiver datagrams_;
  Defragmenter fragments_{std::max(context_.parameters.frame_payload, kMaxPlainPayload)};
  LastFrame last_;
  /// The acknowledgement in `last_` has yet to be taken.
  bool put_off_ = false;
};

}  // namespace pollux::transport
