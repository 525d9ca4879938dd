#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "receives.hpp"
#include "sends.hpp"

namespace pollux::fabric {

/// Whom a receive or a peek takes messages from.
struct Wanted {
  bool tagged = false;
  /// Empty for anyone.
  std::optional<Address> source;
  std::uint64_t tag = 0;
  std::uint64_t ignored = 0;
};

/// Matched messages over one Pollux endpoint. Calls return 0 or a negative `FI_E` number.
class Messenger {
 public:
  struct Options {
    /// Whether the engine can reach the application's own memory.
    bool works_in_place = false;
    /// Its partners are one job: once one is dead, a receive from anyone might wait for ever.
    bool needs_everyone = false;
  };

  Messenger(pollux::Endpoint endpoint, const Options& options);
  Messenger(const Messenger&) = delete;
  Messenger& operator=(const Messenger&) = delete;
  Messenger(Messenger&&) = delete;
  Messenger& operator=(Messenger&&) = delete;
  ~Messenger() = default;

  [[nodiscard]] pollux::Endpoint& endpoint() noexcept { return station_.endpoint; }

  [[nodiscard]] int send(Address to, const Send& send);
  void receive(const Wanted& wanted, const Receive& receive);
  void peek(const Wanted& wanted, const Report& report, Receives::Fate fate);
  [[nodiscard]] Receives& receives() noexcept { return receives_; }

  void progress();

  /// Has a death at this address noticed, though no operation names it.
  void watch(Address address) { station_.partners.introduce(station_.partners.at(address)); }
  /// The application is done with whoever is there. Once that has gone, the address may be used
  /// again.
  void forget(Address address);
  /// It has a use for the address again.
  void remember(Address address) { station_.partners.at(address).is_forgotten = false; }
  /// Sends what the application believes sent, and tells the partners. Nothing may follow.
  void close();

 private:
  void on_message(const Message& message);
  void on_event(const Event& event);
  void lose(Partner& partner, Partner::Life how, Cause cause);
  void revive(Partner& partner) noexcept;
  /// The partner whose loss means that no such message need ever come, if any.
  [[nodiscard]] const Partner* lost_for(const Wanted& wanted);

  Station station_;
  Sends sends_{station_};
  Transfers transfers_{station_};
  Receives receives_{station_.partners, transfers_};
  bool needs_everyone_;
  /// The dead that the application has not forgotten.
  std::vector<const Partner*> dead_;
  /// Those that have yet to arrive.
  std::unordered_map<OperationId, const Partner*> farewells_;
  /// Once the daemon has gone, it stands for everyone.
  std::optional<Partner> daemon_;
};

}  // namespace pollux::fabric
