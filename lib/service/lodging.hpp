#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

#include "channel/calls.hpp"
#include "channel/disclose.hpp"
#include "channel/host.hpp"
#include "service/user.hpp"

namespace pollux::service {

/// What the client library would never do. Its client is detached.
class Offence : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What follows an `Answer`. Nothing gets in but by `disclose`.
class Tail {
 public:
  template <class T>
  void add(const T& value) {
    bytes_.resize(bytes_.size() + sizeof value);
    channel::disclose(&bytes_[bytes_.size() - sizeof value], value);
  }
  [[nodiscard]] Bytes bytes() const noexcept { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

struct Reply {
  std::uint64_t value = 0;
  Tail tail;
  std::vector<Descriptor> files;
  /// Set if the files are memory. It is called once they are sealed, with whether the client could
  /// map them.
  std::function<void(bool mapped)> on_mapped;
};

/// All that one client has at one engine.
class Lodging : Pinned {
 public:
  Lodging(channel::Driver& driver, User& user, std::size_t engine, pid_t process,
          std::function<void()> call_for_review);

  /// For `bell` and the verbs from `arena` on, but for `mapped`. Throws `Error` and `Offence`.
  [[nodiscard]] Reply serve(const channel::Call& call);

  /// What its client has done wrong in their shared memory, or null.
  [[nodiscard]] const char* offence() const noexcept { return tenant_->offence.load(); }
  /// Its client has gone.
  void vacate() noexcept;
  /// Closes what the engine has finished with, and says whether nothing is waiting for that.
  bool tidy() noexcept;
  /// The two phases of the daemon's drain, one step at a time. True when it is done. Only the
  /// second stops receiving.
  [[nodiscard]] bool finish_sends() noexcept;
  [[nodiscard]] bool drain() noexcept;

 private:
  struct Room {
    std::shared_ptr<channel::Channel> channel;
    std::vector<Allowance::Lease> leases;
  };

  [[nodiscard]] Reply lend_bell();
  [[nodiscard]] Reply make_arena();
  [[nodiscard]] Reply grow(std::size_t size);
  [[nodiscard]] Reply open(const channel::Call& call);
  [[nodiscard]] Reply add_outbox(Room& room);
  [[nodiscard]] Reply serve(const channel::Call& call, Room& room);
  [[nodiscard]] Reply add_region(const channel::Call& call, Room& room);
  void remove_region(RegionKey key) noexcept;
  void close(std::uint16_t port) noexcept;
  [[nodiscard]] std::vector<Allowance::Lease> lease_outbox();

  channel::Driver& driver_;
  User& user_;
  std::shared_ptr<channel::Tenant> tenant_;
  std::shared_ptr<const Descriptor> bell_;
  std::map<std::uint16_t, Room> rooms_;
  std::list<Room> closing_;
  std::map<RegionKey, Allowance::Lease> regions_;
  /// The largest growth that the client could not map. Ours stays mapped, and so stays charged.
  struct {
    std::size_t size = 0;
    Allowance::Lease lease;
  } declined_;
};

}  // namespace pollux::service
