// The input is a script for a live engine that owns one group and joins another, and for two
// forgers: plain endpoints on the groups' port, whose flows the engine accepts as it would another
// engine's. They start from what the engine has told them, so their messages are right unless it
// changes them.

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "multicast/wire.hpp"
#include "tests/sim/model/world.hpp"
#include "transport/peer_table.hpp"

namespace pollux::sim {
namespace {

using namespace std::chrono_literals;
using multicast::Entry;
using multicast::GroupId;
using multicast::Head;
using multicast::Kind;
using multicast::MemberId;
using multicast::Rules;
using multicast::ViewId;

constexpr std::size_t kMaxMessage = std::size_t{32} << 10U;
constexpr std::size_t kMostMembers = 6;
constexpr int kMaxSteps = 64;
constexpr HostOptions kHost{.peer_timeout = 200ms, .arena_bytes = std::size_t{16} << 20U};
constexpr MemberOptions kMember{.timeout = 1s, .receive_budget = kMaxMessage / 2};
constexpr GroupId kForeign{2};

constexpr std::array<std::byte, kMaxMessage> kZeros{};

using Body = std::vector<std::byte>;

void append(Body& body, Bytes bytes) { body.insert(body.end(), bytes.begin(), bytes.end()); }

template <class Part>
Bytes bytes_of(const Part& part) {
  return std::as_bytes(std::span{&part, 1});
}

struct Forger {
  Host& host;
  Endpoint endpoint = host.open({.port = kGroupPort});
  /// As the engine names it.
  Peer self;
  /// The number of the next cell, if one stream had all of them.
  multicast::Seq seq = transport::kFirstSeq;
};

class Script : Pinned {
 public:
  Script(const std::uint8_t* data, std::size_t size) : input_{data, size} {}

  void run() {
    for (Forger& forger : forgers_) learn_name(forger);
    join_foreign();
    for (Forger& forger : forgers_) join_own(forger);
    for (Forger& forger : forgers_) tell(forger, in_own(Kind::installed));
    publish();
    for (int steps = 0; steps < kMaxSteps && input_.remaining_bytes() != 0; ++steps) {
      step(forgers_[below(2)], input_.ConsumeBool() ? own_ : *foreign_);
      if (own_.members().size() > kMostMembers) World::fail("a group is over max_members");
    }
    expect_recovery();
  }

 private:
  std::size_t below(std::size_t limit) {
    return input_.ConsumeIntegralInRange<std::size_t>(0, limit - 1);
  }

  GroupSettings draw_settings() {
    return {.fanout = 1 + below(2),
            .order = static_cast<Order>(below(2)),
            .slow = static_cast<Slow>(below(3)),
            .slow_after = 1ms,
            .max_members = kMostMembers,
            .max_message = kMaxMessage,
            .window = kMinGroupWindow + below(32)};
  }

  void step(Forger& forger, Group& group) {
    switch (below(16)) {
      case 0:
        static_cast<void>(group.try_send(Bytes{kZeros}.first(below(kMaxMessage) >> below(12)),
                                         {.notify = input_.ConsumeBool()}));
        return pass(10us);
      case 1: return read(group);
      case 2: return static_cast<void>(group.barrier({}));
      case 3: return pass(input_.PickValueInArray<Duration>({200us, 2ms, 150ms}));
      case 4: return join_foreign();
      case 5: return join_own(forger);
      case 6: return publish();
      case 7: return tell(forger, in_own(Kind::installed));
      default: return forge(forger);
    }
  }

  void learn_name(Forger& forger) {
    const Peer address{forger.endpoint.address()};
    static_cast<void>(forger.endpoint.try_send(address, Bytes{}));
    world_.run_for(100us);
    forger.endpoint.poll([&](const Message& message) { forger.self = message.peer(); });
  }

  void pass(Duration time) {
    world_.run_for(time);
    const auto overhear = [this](const Message& message) {
      const auto head = load<Head>(message.bytes().data());
      engine_ = message.peer();
      if (head.kind == Kind::view) own_view_ = head;
    };
    for (Forger& forger : forgers_) {
      while (forger.endpoint.poll(overhear, [](const Event& /*event*/) {}) != 0) {
      }
    }
  }

  void tell(Forger& forger, const Head& head, Bytes body = {}) {
    const std::array pieces{bytes_of(head), body};
    static_cast<void>(forger.endpoint.try_send(engine_, pieces));
    pass(50us);
  }

  [[nodiscard]] Head in_own(Kind kind) const {
    return {.kind = kind, .view = own_view_.view, .group = own_view_.group};
  }
  [[nodiscard]] Head in_foreign(Kind kind) const {
    return {.kind = kind, .view = ViewId{foreign_views_}, .group = kForeign};
  }

  void join_foreign() {
    if (foreign_) static_cast<void>(foreign_->leave({}));
    foreign_ = victim_.node().start_join("foreign", to_string(forgers_[0].host.address()), kMember);
    ++foreign_id_;
    pass(100us);
  }

  void join_own(Forger& forger) {
    Body body;
    append(body, bytes_of(Entry{.port = static_cast<std::uint16_t>(below(8))}));
    append(body, as_bytes("own"));
    tell(forger, {.kind = Kind::join}, mangled(body));
  }

  /// The first forger owns the foreign group.
  void publish() {
    const auto entry = [](std::uint32_t id, const Peer& member, const Peer& engine) {
      return Entry{MemberId{id}, member.address().host, member.incarnation(), engine.incarnation(),
                   member.address().port};
    };
    const GroupSettings settings = draw_settings();
    Body body;
    append(body, bytes_of(Rules{settings.slow_after, settings.max_message,
                                static_cast<std::uint32_t>(settings.window),
                                static_cast<std::uint16_t>(settings.fanout), settings.order,
                                settings.slow}));
    append(body, bytes_of(entry(1, forgers_[0].self, forgers_[0].self)));
    if (below(4) != 3) append(body, bytes_of(entry(2, forgers_[1].self, forgers_[1].self)));
    append(body, bytes_of(entry(foreign_id_, foreign_->self(), engine_)));
    ++foreign_views_;
    tell(forgers_[0], in_foreign(Kind::view), mangled(body));
    if (below(4) != 3) tell(forgers_[0], in_foreign(Kind::go));
  }

  void forge(Forger& forger) {
    const auto kind = static_cast<Kind>(below(static_cast<std::size_t>(Kind::stranger) + 2));
    Head head = input_.ConsumeBool() ? in_own(kind) : in_foreign(kind);
    head.urgent = static_cast<std::uint8_t>(below(2));
    head.sequenced = static_cast<std::uint8_t>(below(2));
    head.member = MemberId{static_cast<std::uint32_t>(below(8))};
    head.number = below(4);
    head.seq = transport::kFirstSeq + static_cast<std::uint32_t>(below(8));
    if (head.is_cell() && below(4) != 3) head.seq = std::exchange(forger.seq, forger.seq + 1);

    Body body(head.is_cell() || below(4) == 3 ? below(16 << 10) >> below(12) : 0);
    if (kind == Kind::packed && body.size() >= sizeof(detail::PackedLength)) {
      store(body.data(),
            static_cast<detail::PackedLength>(body.size() - sizeof(detail::PackedLength)));
    }
    head.value = input_.PickValueInArray<std::uint64_t>(
        {below(4), body.size() * (1 + below(3)), head.seq.value() + below(64),
         static_cast<std::uint32_t>(victim_.address()) + below(3)});
    if (below(8) == 7) mangle(std::as_writable_bytes(std::span{&head, 1}));
    tell(forger, head, mangled(body));
  }

  void mangle(std::span<std::byte> bytes) {
    for (std::size_t edits = 1 + below(4); edits > 0 && !bytes.empty(); --edits)
      bytes[below(bytes.size())] = static_cast<std::byte>(below(256));
  }

  Bytes mangled(Body& body) {
    if (below(4) == 3) mangle(body);
    if (below(16) == 15) body.resize(below(body.size() + 64));
    return body;
  }

  void read(Group& group) {
    const auto take = [&](const GroupMessage& message) {
      if (&group == &own_ && message.size() > kMaxMessage)
        World::fail("a message is over max_message");
      static_cast<void>(message.keep());
    };
    const auto note = [&](const Event& event) {
      if (event.kind != Event::Kind::ended) return;
      if (&group == &own_) World::fail("a forger has ended the owner's group");
      last_ended_ = group.self();
    };
    while (group.poll(take, note) != 0) world_.run_for(1us);
  }

  /// Forgers may wedge either group, but not beyond their deaths.
  void expect_recovery() {
    for (Forger& forger : forgers_) {
      forger.host.kill();
      static_cast<void>(forger.endpoint.close({}));
    }
    for (const Duration time : {Duration{1500ms}, Duration{1ms}}) {
      world_.run_for(time);
      read(own_);
      read(*foreign_);
    }
    if (last_ended_ != foreign_->self()) World::fail("a membership has outlived its owner");
    if (own_.members().size() != 1) World::fail("a dead member stays");
    if (own_.barrier(1s) != Status::ok) World::fail("the owner's group stays stuck");
    static_cast<void>(foreign_->leave());
    static_cast<void>(own_.leave());
    world_.run_for(2 * transport::kRetirement);
    const Counters counters = victim_.counters();
    if (counters[Counter::peers_created] != counters[Counter::peers_retired])
      World::fail("a dead peer's record stays");
  }

  FuzzedDataProvider input_;
  World world_{{.mbufs = 512}};
  Host& victim_ = world_.add_host(kHost);
  std::array<Forger, 2> forgers_{{{world_.add_host(kHost)}, {world_.add_host(kHost)}}};
  Group own_ = victim_.node().create_group("own", draw_settings(), kMember);
  std::optional<Group> foreign_;

  Peer engine_;
  /// The head of the last view that the engine sent.
  Head own_view_;
  std::uint32_t foreign_views_ = 0;
  std::uint32_t foreign_id_ = 2;
  Peer last_ended_;
};

}  // namespace
}  // namespace pollux::sim

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name for it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pollux::sim::Script{data, size}.run();
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): as above.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

/// Makes scripts long from the start: a run is too slow for libFuzzer to grow them in time.
// NOLINTNEXTLINE(readability-identifier-naming): as above.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  const std::size_t enough = std::min<std::size_t>(most, 1024);
  pollux::sim::Random random{pollux::sim::Seed{seed}};
  if (size >= enough && random.chance(0.8)) return LLVMFuzzerMutate(data, size, most);
  std::generate_n(data, enough, [&] { return static_cast<std::uint8_t>(random.next()); });
  return enough;
}
