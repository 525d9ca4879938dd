#pragma once

#include <memory_resource>
#include <optional>
#include <set>

#include "base/intrusive.hpp"
#include "multicast/cargo.hpp"
#include "transport/transport.hpp"

namespace pollux::multicast {

/// Carries cells between this engine and others, on one ordered flow for each direction.
///
/// It takes all that arrives. Each tree has credit of its own, so none needs to stop the flow,
/// which would stop the others.
class Courier final : public transport::Mailbox, transport::Task {
 public:
  class Addressee {
   public:
    virtual void on_cell(const Peer& engine, Cell&& cell) noexcept = 0;
    /// An engine is dead, or what was sent to it may not have arrived.
    virtual void on_lost(const Peer& engine) noexcept = 0;

   protected:
    ~Addressee() = default;
  };

  Courier(transport::Transport& transport, transport::PortReserve& reserve, Depot& depot,
          Tally& tally, Addressee& addressee);
  ~Courier() override;

  void send(const Peer& engine, const Cell& cell) noexcept;
  void watch(const Peer& engine) noexcept { transport_.watch(*this, engine); }
  void unwatch(const Peer& engine) noexcept { transport_.unwatch(*this, engine); }

  void trim() noexcept {
    errands_.trim();
    arrivals_.trim();
  }

  [[nodiscard]] bool deliver(const transport::Delivery& delivery,
                             pmd::Packet& packet) noexcept override;
  [[nodiscard]] transport::Landing* begin(transport::PeerRecord& peer,
                                          const transport::Offer& offer) noexcept override;
  void complete(transport::PeerRecord& peer, transport::Landing& landing) noexcept override;
  void abandon(transport::Landing& landing) noexcept override;
  [[nodiscard]] std::uint32_t grant(transport::Landing& /*landing*/,
                                    transport::Task& /*receiver*/) noexcept override {
    return transport::kMaxWindow;
  }
  void notify(const Event& event) noexcept override;
  void expect(const transport::Receipt& /*receipt*/) noexcept override {}
  void end(transport::Parcel& parcel, std::size_t window_bytes) noexcept override;

 private:
  /// A cell on a flow. It has its own head, which a later view must not change.
  struct Errand : QueueHook {
    explicit Errand(const Cell& given) noexcept : head{given.head}, cargo{given.cargo} {}

    Head head;
    SharedCargo cargo;
  };

  /// A view, or a cell that is too large for a frame of this hop.
  struct Arrival : transport::Landing {
    SharedCargo cargo;
  };

  /// Failures come in the middle of a flow's work, so they are passed on from here.
  bool transmit() noexcept override;
  void expire() noexcept override { transport_.scheduler().wake(*this); }

  [[nodiscard]] bool has_room() const noexcept {
    return depot_.has_room() && transport_.parcels().has_room_for_reply();
  }

  void lose(const Peer& engine) noexcept;

  transport::Transport& transport_;
  Depot& depot_;
  Tally& tally_;
  Addressee& addressee_;
  Slab<Errand> errands_{transport::ParcelStore::kMaxParcels};
  Slab<Arrival> arrivals_{transport::kMaxLandings};
  std::pmr::set<Peer> lost_;
  FailureId seen_ = FailureId::none;
  /// Failed errands whose memory the link may still be reading, and what they wait for.
  Queue<Errand> on_loan_;
  std::optional<pmd::Loans::Ticket> loans_;
};

}  // namespace pollux::multicast
