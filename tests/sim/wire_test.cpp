#include <algorithm>
#include <optional>

#include "base/bytes.hpp"
#include "tests/sim/story.hpp"
#include "transport/secrets.hpp"
#include "transport/wire.hpp"

namespace pollux::sim {
namespace {

using transport::FrameType;
using transport::Header;

/// Empty for ARP.
std::optional<Header> header_of(const Frame& frame) {
  if (!frame.is_udp() || frame.payload().size() < sizeof(Header)) return std::nullopt;
  return load<Header>(frame.payload().data());
}

bool is(FrameType type, const Frame& frame) {
  const std::optional<Header> header = header_of(frame);
  return header && header->type() == type;
}

/// Changes the `Part` at `offset` in the payload, and leaves the checksums right.
template <class Part, class Change>
void edit(Frame& frame, std::size_t offset, Change change) {
  std::byte* const at = frame.payload().data() + offset;
  Part part = load<Part>(at);
  change(part);
  store(at, part);
  frame.seal();
}

template <class Change>
void edit_header(Frame& frame, Change change) {
  edit<Header>(frame, 0, change);
}

/// Keeps a copy of each frame that passes.
class Recorder {
 public:
  explicit Recorder(World& world)
      : filter_{world.faults(), [this](const Frame& frame) {
                  frames.push_back(frame);
                  return Verdict::pass;
                }} {}

  [[nodiscard]] Frame last(FrameType type) const {
    const auto found =
        std::ranges::find_last_if(frames, [&](const Frame& frame) { return is(type, frame); });
    REQUIRE_FALSE(found.empty());
    return found.front();
  }

  std::vector<Frame> frames;

 private:
  Filter filter_;
};

/// The counters of dropped frames that have grown, by name.
using Drops = std::map<std::string_view, std::uint64_t>;

Drops drops_from(Host& host, const Frame& frame) {
  const Counters before = host.counters();
  host.world().network().inject(frame);
  host.world().run_for(20us);
  Counters grown = host.counters();
  grown -= before;
  Drops drops;
  for (const CounterLabel& label : counter_labels()) {
    if (label.name.starts_with("drop_") && grown[label.counter] > 0) {
      drops[label.name] = grown[label.counter];
    }
  }
  return drops;
}

TEST_CASE("order is kept across the wrap of sequence numbers", "[wrap]") {
  Pair net{{.world = {.seed = Seed{GENERATE(1U, 2U, 3U)}}}};
  const Recorder wire{net};
  net.faults().set_rates({.reorder = 0.05});

  net.alice.post_batch(net.bob.peer(), {.count = 10'000, .size = 800});
  net.bob.await_messages(10'000);

  CHECK(net.bob.numbers() == one_to(10'000));
  std::vector<std::uint32_t> sequence;
  for (const Frame& frame : wire.frames) {
    if (is(FrameType::packed, frame)) sequence.push_back(header_of(frame)->seq.value());
  }
  CHECK(sequence.at(0) == -100U);
  CHECK(std::ranges::count(sequence, UINT32_MAX) > 0);
  CHECK(std::ranges::count(sequence, 0) > 0);
}

TEST_CASE("one flow opens each way though a handshake frame is lost up to three times",
          "[handshake]") {
  // Nothing stands for ARP, and the first acknowledgement is the answer to `start`.
  const auto lost =
      GENERATE(as<std::optional<FrameType>>{}, std::nullopt, FrameType::open, FrameType::cookie,
               FrameType::start, FrameType::ack, FrameType::packed);
  const int times = GENERATE(1, 2, 3);
  const bool both_send = GENERATE(false, true);
  CAPTURE(static_cast<int>(lost.value_or(FrameType{})), times, both_send);
  Pair net;
  int dropped = 0;
  const Filter lose{net.faults(), [&](const Frame& frame) {
                      const bool chosen = lost ? is(*lost, frame) : !frame.is_udp();
                      if (!chosen || dropped == times) return Verdict::pass;
                      ++dropped;
                      return Verdict::drop;
                    }};

  net.alice.post_batch(net.bob.peer(), {.count = 100, .size = 100, .notify = true});
  if (both_send) net.bob.post_batch(net.alice.peer(), {.count = 100, .size = 100});
  net.run_for(1s);

  CHECK(dropped > 0);
  CHECK(net.bob.numbers() == one_to(100));
  CHECK(net.alice.numbers() == one_to(both_send ? 100 : 0));
  CHECK(net.alice.ended(Status::ok) == one_to(100));
  CHECK(net.alice.host.counters()[Counter::flows_opened] == 1);
  CHECK(net.bob.host.counters()[Counter::flows_accepted] == 1);
  CHECK(net.bob.host.counters()[Counter::flows_opened] == (both_send ? 1U : 0U));
  CHECK(net.alice.host.counters()[Counter::flows_accepted] == (both_send ? 1U : 0U));
}

TEST_CASE("a replay of a flow's first frames delivers nothing twice", "[handshake]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::unordered)}}};
  std::vector<Frame> first_frames;
  {
    Recorder wire{net};
    net.alice.post_batch(net.bob.peer(), {.count = 3, .size = 1200});
    net.run_for(1ms);
    first_frames = std::move(wire.frames);
  }
  const auto replay = [&] {
    for (const Frame& frame : first_frames) net.network().inject(frame);
    net.run_for(1ms);
  };

  SECTION("once, after the flow was retired") {
    REQUIRE(
        net.run_until([&] { return net.bob.host.counters()[Counter::peers_retired] > 0; }, 5min));
    replay();
    CHECK(net.bob.host.counters()[Counter::drop_cookie] > 0);
  }
  SECTION("every second, from its opening to long after its cookie has expired") {
    for (Duration time{}; time < 6 * transport::kCookieLifetime; time += 1s) {
      replay();
      net.run_for(1s);
    }
  }
  net.alice.post_batch(net.bob.peer(), {.count = 1});
  net.run_for(10ms);
  replay();
  net.alice.post_batch(net.bob.peer(), {.count = 1});
  net.run_for(10ms);

  CHECK(net.bob.numbers() == one_to(5));
  CHECK(net.alice.events.empty());
  CHECK(net.bob.events.empty());
}

TEST_CASE("an older cookie never replaces a newer flow", "[handshake]") {
  Story net;
  Actor bob{net.add_host()};
  std::optional<Actor> alice{std::in_place, net.add_host()};
  std::vector<Frame> old_frames;
  {
    Recorder wire{net};
    alice->post(bob.peer(), numbered(1));
    net.run_for(1ms);
    old_frames = std::move(wire.frames);
  }
  alice.emplace(alice->host);
  alice->post(bob.peer(), numbered(2));
  net.run_for(1ms);

  for (const Frame& frame : old_frames) net.network().inject(frame);
  alice->post(bob.peer(), numbered(3));
  net.run_for(10ms);

  CHECK(bob.numbers() == one_to(3));
  CHECK(alice->events.empty());
}

TEST_CASE("messages that end just under, at and over each frame's end arrive intact", "[sizes]") {
  const std::size_t mtu = GENERATE(576U, 1500U);
  Pair net{{.host = {.mtu = mtu}}};
  const std::size_t payload = transport::frame_payload_for(mtu);
  Number count = 0;
  const std::size_t first = payload - sizeof(transport::MessageHead);
  std::vector<std::size_t> ends{first};
  for (std::size_t end = transport::full_part(first); end < kLarge + payload;
       end += transport::stride_of(payload))
    ends.push_back(end);
  for (const std::size_t full : ends) {
    count += 3;
    for (const std::size_t size : {full - 1, full, full + 1}) {
      net.alice.post_batch(net.bob.peer(), {.size = size});
    }
  }
  net.bob.await_messages(count);

  CHECK(net.bob.numbers() == one_to(count));
}

struct Malformation {
  std::string_view what;
  std::string_view counter;
  void (*apply)(Frame&);
};

void set_type(Frame& frame, FrameType type) {
  edit_header(frame, [&](Header& header) { header.kind = Header::of(type, {}).kind; });
}

const std::vector<Malformation> kMalformations{
    {"a runt", "drop_truncated", [](Frame& frame) { frame.bytes.resize(20); }},
    {"a frame cut short", "drop_truncated", [](Frame& frame) { frame.bytes.resize(100); }},
    {"half a header", "drop_truncated", [](Frame& frame) { frame.resize_payload(10); }},
    {"another protocol", "drop_foreign", [](Frame& frame) { frame.bytes[12] = std::byte{0x86}; }},
    {"another host", "drop_foreign",
     [](Frame& frame) {
       frame.bytes[Frame::kUdpOffset - 1] = std::byte{99};
       frame.seal();
     }},
    {"a damaged IP header", "drop_checksum",
     [](Frame& frame) { frame.bytes[Frame::kIpOffset + 8] ^= std::byte{1}; }},
    {"a damaged payload", "drop_checksum", [](Frame& frame) { frame.bytes[99] ^= std::byte{1}; }},
    {"another port", "drop_no_port",
     [](Frame& frame) {
       frame.bytes[Frame::kUdpOffset + 3] ^= std::byte{1};
       frame.seal();
     }},
    {"another version", "drop_version",
     [](Frame& frame) { edit_header(frame, [](Header& header) { header.kind += 16; }); }},
    {"an unknown type", "drop_type", [](Frame& frame) { set_type(frame, FrameType{15}); }},
    {"the middle of no message", "drop_type",
     [](Frame& frame) { set_type(frame, FrameType::more); }},
    {"another token", "drop_token",
     [](Frame& frame) {
       edit_header(frame, [](Header& header) { header.token = transport::Token{12345}; });
     }},
    {"a number far ahead", "drop_sequence",
     [](Frame& frame) {
       edit_header(frame, [](Header& header) { header.seq = header.seq + transport::kMaxWindow; });
     }},
    {"a number long past", "drop_duplicate",
     [](Frame& frame) {
       edit_header(frame, [](Header& header) { header.seq = header.seq + -1U; });
     }},
    {"a message longer than its frame", "drop_length",
     [](Frame& frame) {
       edit<transport::PackedLength>(frame, sizeof(Header), [](auto& length) { ++length; });
     }},
    {"a stray byte after the last message", "drop_length",
     [](Frame& frame) { frame.resize_payload(frame.payload().size() + 1); }},
};

TEST_CASE("a malformed frame is dropped and counted by its cause, and the flow goes on",
          "[bad frames]") {
  for (const Malformation& malformation : kMalformations) {
    CAPTURE(malformation.what);
    Pair net;
    net.introduce();
    // It claims the next place in the flow, so it would be delivered if it were let in.
    Frame frame = [&] {
      const Recorder wire{net};
      net.alice.post_batch(net.bob.peer(), {.size = 200});
      net.run_for(10ms);
      return wire.last(FrameType::packed);
    }();
    edit_header(frame, [](Header& header) { ++header.seq; });
    malformation.apply(frame);

    CHECK(drops_from(net.bob.host, frame) == Drops{{malformation.counter, 1}});

    net.alice.post_batch(net.bob.peer(), {.size = 200});
    net.run_for(10ms);
    CHECK(net.bob.numbers() == one_to(2));
    CHECK(net.bob.host.counters()[Counter::peers_created] == 1);
    CHECK(net.alice.events.empty());
  }
}

TEST_CASE("a piece of a large message with the wrong length is dropped and sent again",
          "[bad frames]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::unordered)}}};
  const FrameType type = GENERATE(FrameType::begin, FrameType::more);
  bool cut = false;
  const Filter shorten{net.faults(), [&](Frame& frame) {
                         if (is(type, frame) && !std::exchange(cut, true)) {
                           frame.resize_payload(frame.payload().size() - 1);
                         }
                         return Verdict::pass;
                       }};

  net.alice.post_batch(net.bob.peer(), {.count = 2, .size = kLarge});
  net.run_for(10ms);

  CHECK(net.bob.host.counters()[Counter::drop_length] == 1);
  CHECK(sorted(net.bob.numbers()) == one_to(2));
}

TEST_CASE("a watched peer outlasts a loss of forty probes in a row", "[liveness]") {
  Pair net;
  REQUIRE(net.alice.endpoint.watch(net.bob.peer()) == Status::ok);
  net.run_for(1s);
  int lost = 0;
  const Filter lose{net.faults(), [&](const Frame& frame) {
                      return is(FrameType::probe, frame) && lost++ < 40 ? Verdict::drop
                                                                        : Verdict::pass;
                    }};

  net.run_for(3 * kPeerTimeout);

  CHECK(lost > 40);
  CHECK(net.alice.events_of(Event::Kind::peer_dead).empty());
}

TEST_CASE("a path that passes only tiny frames fails a larger send by name", "[liveness]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::at_least_once)}}};
  net.introduce();
  const Filter narrow{net.faults(), [](const Frame& frame) {
                        return frame.bytes.size() > 200 ? Verdict::drop : Verdict::pass;
                      }};

  net.alice.post_batch(net.bob.peer(), {.size = GENERATE(1200U, 5000U)});
  const Event failed = net.alice.await_event(Event::Kind::failed, 2 * kPeerTimeout);

  CHECK(failed.cause == Cause::frames_lost);
  net.alice.post_batch(net.bob.peer(), {});
  net.bob.await_messages(1);
}

TEST_CASE("an acknowledgement of frames never sent completes nothing", "[bad frames]") {
  Pair net;
  const Recorder wire{net};
  net.introduce();
  Frame ack = wire.last(FrameType::ack);
  edit_header(ack, [](Header& header) { header.ack = header.ack + 2; });
  net.bob.host.pause();
  net.alice.post_batch(net.bob.peer(), {.notify = true});
  net.run_for(5us);

  CHECK(drops_from(net.alice.host, ack) == Drops{{"drop_ack", 1}});

  CHECK(net.alice.events.empty());
  net.bob.host.resume();
  net.alice.await_endings(1);
  CHECK(net.bob.numbers() == Numbers{1});
}

TEST_CASE("no frame cut short at any length is delivered, or harms the flow", "[bad frames]") {
  Pair net;
  std::vector<Frame> frames;
  {
    Recorder wire{net};
    net.alice.post_batch(net.bob.peer(), {.count = 2, .size = 1500});
    net.run_for(1ms);
    net.alice.post_batch(net.bob.peer(), {.count = 2, .size = 32});
    net.run_for(1ms);
    frames = std::move(wire.frames);
  }

  for (const Frame& whole : frames) {
    for (std::size_t size = 0; whole.is_udp() && size < whole.payload().size(); ++size) {
      Frame frame = whole;
      frame.resize_payload(size);
      net.network().inject(frame);
      net.run_for(1us);
    }
  }
  net.alice.post_batch(net.bob.peer(), {.count = 1});
  net.run_for(10ms);

  CHECK(net.bob.host.counters()[Counter::drop_truncated] > 0);
  CHECK(net.bob.numbers() == one_to(5));
  CHECK(net.alice.events.empty());
}

TEST_CASE("a flood of openings and made-up cookies creates no state", "[bad frames]") {
  Pair net;
  const Recorder wire{net};
  net.introduce();
  const std::size_t mbufs = net.pool().in_use();
  constexpr std::uint32_t kStrangers = 10'000;

  for (Frame frame : {wire.last(FrameType::open), wire.last(FrameType::start)}) {
    for (std::uint32_t stranger = 1; stranger <= kStrangers; ++stranger) {
      const std::uint32_t port = 20'000 + stranger;
      frame.bytes[Frame::kUdpOffset] = static_cast<std::byte>(port >> 8U);
      frame.bytes[Frame::kUdpOffset + 1] = static_cast<std::byte>(port);
      edit_header(frame, [&](Header& header) { header.token = transport::Token{stranger}; });
      net.network().inject(frame);
      net.run_for(100ns);
    }
  }
  net.alice.post_batch(net.bob.peer(), {.count = 1});
  net.run_for(10ms);

  CHECK(net.bob.host.counters()[Counter::drop_cookie] == kStrangers);
  CHECK(net.bob.host.counters()[Counter::peers_created] == 1);
  CHECK(net.pool().in_use() == mbufs);
  CHECK(net.bob.numbers() == Numbers{1});
}

}  // namespace
}  // namespace pollux::sim
