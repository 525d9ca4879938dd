#pragma once

#include <cstdint>

#include <pollux/survey.hpp>

#include "transport/acceptor.hpp"
#include "transport/context.hpp"
#include "transport/dispatcher.hpp"
#include "transport/gathering.hpp"
#include "transport/mailbox.hpp"

namespace pollux::transport {

/// All flows of one engine.
class Transport : Pinned {
 public:
  Transport(const Parameters& parameters, net::Interface& interface, const Clock& clock,
            Tally& tally)
      : context_{parameters, interface, clock, tally},
        acceptor_{context_},
        dispatcher_{context_, acceptor_} {}

  [[nodiscard]] bool is_bound(std::uint16_t port) noexcept {
    return acceptor_.mailbox_at(port) != nullptr;
  }
  void bind(Mailbox& mailbox) noexcept { acceptor_.mailbox_at(mailbox.options.port) = &mailbox; }
  void stop_receiving(Mailbox& mailbox) noexcept;
  void stop_sending(Mailbox& mailbox) noexcept;
  /// Forgets all of its peers, without a word to them.
  void unbind(Mailbox& mailbox) noexcept;

  /// Only while `parcels()` is not full.
  void submit(Mailbox& mailbox, const Submission& submission) noexcept;
  /// The same for one that no others are waiting to join. It takes it only if it can leave at once.
  [[nodiscard]] bool try_send_ahead(Mailbox& mailbox, const Submission& submission) noexcept;
  /// The same, but its frame waits a few microseconds for others, or for `transmit`.
  [[nodiscard]] bool try_gather(Mailbox& mailbox, const LoneMessage& message) noexcept;
  /// Quicker than either, for a message that continues a rally. Null if it has not left; otherwise
  /// the flow must record it next.
  [[nodiscard]] FlowSender* try_send_in_rally(Mailbox& mailbox, const Peer& to, FailureId seen,
                                              Bytes message) noexcept;
  /// Likewise. The first fails it at once; the second is for the engine's answer to a request.
  void refuse(Mailbox& mailbox, const Submission& submission, Cause cause,
              const Failure& failure) noexcept;
  void reply(PeerRecord& peer, const Submission& submission) noexcept;
  void watch(Mailbox& mailbox, const Peer& peer) noexcept;
  void unwatch(Mailbox& mailbox, const Peer& peer) noexcept;

  /// Adds the flows of a mailbox, for as many peers as `looks` has left.
  static void survey(const Mailbox& mailbox, std::size_t& looks, Survey& survey);

  /// The application has come as far as a receipt.
  void on_taken(Mailbox& mailbox, const Receipt& receipt) noexcept;
  /// The mailbox's budget has more room.
  void on_room(Mailbox& mailbox) noexcept { context_.scheduler.wake_all(mailbox.starved); }

  /// The steps of a turn. Each but the first says whether it did anything.
  void settle() noexcept { context_.scheduler.settle(); }
  bool catch_up() noexcept { return dispatcher_.catch_up(); }
  bool receive(bool may_hurry) noexcept {
    return dispatcher_.receive(may_hurry && !gathering_.holds_frames());
  }
  bool expire() noexcept { return context_.scheduler.expire(); }
  bool retire() noexcept { return context_.peers.retire(context_.now()); }
  bool transmit() noexcept {
    if (gathering_.holds_frames()) [[unlikely]]
      gathering_.on_departure(context_.scheduler.read_clock());
    return context_.scheduler.transmit();
  }

  /// Whether `receive` has left something for `catch_up`.
  [[nodiscard]] bool is_hurried() const noexcept { return dispatcher_.is_hurried(); }
  void read_clock() noexcept { context_.scheduler.read_clock(); }
  [[nodiscard]] Instant next_deadline() const noexcept {
    return std::min(context_.scheduler.next_deadline(), context_.peers.next_retirement());
  }

  void trim() noexcept { context_.trim(); }

  [[nodiscard]] ParcelStore& parcels() noexcept { return context_.parcels; }
  [[nodiscard]] Secrets& secrets() noexcept { return context_.secrets; }
  [[nodiscard]] Scheduler& scheduler() noexcept { return context_.scheduler; }
  [[nodiscard]] pmd::Loans& loans() const noexcept { return context_.interface.loans(); }

 private:
  [[nodiscard]] static net::Route route_to(const Mailbox& mailbox, Address address) noexcept {
    return {address.host, address.port, mailbox.options.port};
  }
  [[nodiscard]] Sender& sender_for(PeerRecord& peer, const Submission& submission) noexcept;
  /// Null unless it has a sender that no unseen failure bars.
  [[nodiscard]] FlowSender* flow_for(Mailbox& mailbox, const Peer& to, FailureId seen) noexcept;
  [[nodiscard]] FlowSender& flow_sender_of(PeerRecord& peer) noexcept;

  Context context_;
  Acceptor acceptor_;
  Dispatcher dispatcher_;
  Gathering gathering_;
};

}  // namespace pollux::transport
