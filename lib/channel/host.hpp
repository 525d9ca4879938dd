#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <pollux/buffer.hpp>
#include <pollux/counters.hpp>
#include <pollux/group_options.hpp>
#include <pollux/options.hpp>
#include <pollux/region.hpp>
#include <pollux/survey.hpp>

#include "base/pinned.hpp"
#include "base/time.hpp"
#include "channel/ring.hpp"
#include "channel/tenant.hpp"
#include "channel/wave.hpp"

namespace pollux::channel {

class CaptureWriter;
class Channel;
class Landlord;
class Outbox;

/// Makes a new group if it has settings, and otherwise joins `owner`'s.
struct Enrolment {
  std::string name;
  Ipv4 owner = Ipv4::any;
  std::optional<GroupSettings> settings;
  MemberOptions options;
};

/// The rare requests that a client makes of an engine, between two of its turns.
class Control : Pinned {
 public:
  virtual ~Control() = default;

  /// Throws `Error`.
  [[nodiscard]] virtual std::shared_ptr<Channel> open(const EndpointOptions& options) = 0;
  /// Opens an endpoint that is a member of a group. Likewise.
  [[nodiscard]] virtual std::shared_ptr<Channel> enrol(const EndpointOptions& options,
                                                       const Enrolment& enrolment) = 0;
  [[nodiscard]] virtual std::vector<Peer> members(Channel& channel) = 0;
  /// Has a member tell its owner. Says whether it is out of its group, as any other endpoint is.
  [[nodiscard]] virtual bool leave(Channel& channel) = 0;
  [[nodiscard]] virtual Outbox& add_outbox(Channel& channel) = 0;
  /// Inline: two places whose first `kWarmBytes` the client will use to read a report and answer
  /// it.
  static constexpr std::size_t kWarmBytes = 320;
  using HotSpots = std::array<const void*, 2>;
  virtual void warm_with(Channel& /*channel*/, HotSpots /*spots*/) {}
  /// What becomes readable when the engine rings. Throws `Error`.
  [[nodiscard]] virtual Descriptor doorbell(Channel& channel) = 0;
  /// Starts no more of peers' operations. Says whether those that have run are all answered.
  [[nodiscard]] virtual bool stop_serving(Channel& channel) = 0;
  /// Tells senders that the port has closed. The endpoint's own sends go on.
  virtual void stop_receiving(Channel& channel) = 0;
  /// Fails every send that has not ended.
  virtual void stop_sending(Channel& channel) = 0;
  virtual void close(Channel& channel) = 0;
  /// Null unless the engine is in this process.
  [[nodiscard]] virtual Landlord* as_landlord() noexcept { return nullptr; }

  /// `owned` is the arena block that `memory` lies in, if the engine is to free it. Throws `Error`.
  [[nodiscard]] virtual RegionKey add_region(Channel& channel, std::span<std::byte> memory,
                                             std::span<std::byte> owned, Rights rights,
                                             bool lendable) = 0;
  /// Ends all writing to a region, and all new use of it. Returns the part of the application's own
  /// memory that sends have yet to read.
  [[nodiscard]] virtual Bytes revoke_region(RegionKey key) = 0;
  /// Has them read that part from a block of the arena, which the engine then frees.
  virtual void move_region(RegionKey key, Bytes part, std::span<std::byte> copy) = 0;
  /// Forgets the key, unless the port is still reading the application's memory.
  [[nodiscard]] virtual bool release_region(RegionKey key) = 0;
};

/// The further requests that the daemon makes of an engine, for its clients.
class Landlord {
 public:
  /// For a tenant's arena.
  [[nodiscard]] virtual Arena::Wiring wiring() const = 0;
  /// As `Control::open`, or `enrol`. The channel and its outboxes keep their files.
  [[nodiscard]] virtual std::shared_ptr<Channel> open_for(
      const std::shared_ptr<Tenant>& tenant, const EndpointOptions& options,
      const std::optional<Enrolment>& enrolment) = 0;
  /// Closes an endpoint with no help from its client. False while flows or the port still use the
  /// client's memory, and it must then be called again.
  [[nodiscard]] virtual bool evict(Channel& channel) = 0;
  /// Refuses new sends. True once the others have ended, the port has closed, and all that was
  /// received is in the ring.
  [[nodiscard]] virtual bool drain(Channel& channel) = 0;

 protected:
  ~Landlord() = default;
};

/// How a client reaches one engine. Any thread may call it.
class Driver : Pinned {
 public:
  explicit Driver(Ipv4 address, bool runs_inline) noexcept
      : address_{address}, runs_inline_{runs_inline} {}
  virtual ~Driver() = default;

  [[nodiscard]] Ipv4 address() const noexcept { return address_; }
  /// Whether the client must call `turn` and `flush`, which it otherwise never does.
  [[nodiscard]] bool runs_inline() const noexcept { return runs_inline_; }

  /// Runs one turn of the engine and says whether it found work. Does nothing while another thread
  /// has the turn.
  virtual bool turn() noexcept = 0;
  /// Sends what `outbox` holds, without a whole turn. Likewise.
  virtual void flush(Outbox& outbox) noexcept = 0;
  /// Takes the message of what would be the outbox's next record, if its frame is ready to leave.
  [[nodiscard]] virtual bool send_ahead(Outbox& outbox, const Target& target,
                                        Bytes message) noexcept = 0;

  /// The same for a message to an idle peer during a `wave()`, whose frame may wait for others.
  /// The outbox has been `written` up to there.
  [[nodiscard]] virtual bool gather(Outbox& /*outbox*/, RingPosition /*written*/,
                                    const Target& /*target*/, Bytes /*message*/) noexcept {
    return false;
  }
  /// Sends the frames that have been gathered.
  virtual void transmit() noexcept {}

  /// Wakes whichever thread runs the engine in the caller's stead, if it sleeps.
  virtual void rouse() noexcept {}
  /// An eventfd through which another process can do that, for as long as the result is kept. Null
  /// unless a thread of this process runs the engine. Throws `Error`.
  [[nodiscard]] virtual std::shared_ptr<const Descriptor> lend_bell() { return nullptr; }

  /// Waits for the turn, and runs `request` in it. Exceptions pass through.
  virtual void control(const std::function<void(Control&)>& request) = 0;
  /// Likewise, for an engine in this process.
  void landlord(const std::function<void(Landlord&)>& request) {
    control([&](Control& engine) { request(*engine.as_landlord()); });
  }

  /// Has an engine in this process copy its frames to `ring`, which must last until `stop_capture`.
  /// False if it has a ring already.
  [[nodiscard]] virtual bool start_capture(CaptureWriter& /*ring*/) { return false; }
  virtual void stop_capture() {}

  [[nodiscard]] virtual Counters counters() const = 0;
  [[nodiscard]] virtual Survey survey() = 0;

  /// The clients' own count of the turns that `poll` has run. It need not be exact.
  [[nodiscard]] std::atomic<std::uint32_t>& polled_turns() noexcept { return polled_turns_; }

  [[nodiscard]] Wave& wave() noexcept { return wave_; }

  /// Of an address's first engine: counts the endpoints that could have gone to any of them.
  [[nodiscard]] std::atomic<std::uint32_t>& rotation() noexcept { return rotation_; }

  /// Inline: the last turn has yet to take an acknowledgement, so a flow that looks busy may be
  /// idle.
  [[nodiscard]] bool is_hurried() const noexcept {
    return hurried_.load(std::memory_order_relaxed);
  }

 protected:
  void set_hurried(bool hurried) noexcept { hurried_.store(hurried, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint32_t> polled_turns_ = 0;
  std::atomic<std::uint32_t> rotation_ = 0;
  std::atomic<bool> hurried_ = false;
  Wave wave_;
  Ipv4 address_;
  bool runs_inline_;
};

/// What a `Node` stands on: real ports and threads, or the simulator.
class Host : Pinned {
 public:
  virtual ~Host() = default;

  /// One for each engine. Those of one address are together, in the order of `engine_for`.
  [[nodiscard]] virtual std::span<Driver* const> drivers() noexcept = 0;
  [[nodiscard]] virtual const Clock& clock() const noexcept = 0;

  /// The calling thread has polled everything and found nothing, `streak` times in a row. Lets
  /// others have the core if they need it. Never sleeps.
  virtual void relax(std::uint64_t streak) noexcept = 0;

  /// The same from a call that may block, and has done since `since`. Returns by `deadline`, and
  /// soon enough for the caller to look again.
  virtual void pause(Instant since, Instant deadline) noexcept = 0;

  /// How long `wait` polls before it sleeps on its doorbell.
  [[nodiscard]] virtual Duration patience() const noexcept { return kForever; }
};

}  // namespace pollux::channel
