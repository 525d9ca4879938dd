#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <catch2/catch.hpp>
#include <future>
#include <new>

#include "channel/calls.hpp"
#include "channel/disclose.hpp"
#include "service/hang_up.hpp"
#include "service/user.hpp"

namespace pollux::service {
namespace {

using namespace std::chrono_literals;

TEMPLATE_TEST_CASE("what is disclosed to a client does not depend on padding", "[protection]", Peer,
                   Event, channel::Happening, channel::Channel::Facts, Survey::Endpoint,
                   Survey::Peer) {
  using Image = std::array<std::byte, sizeof(TestType)>;
  const auto disclosed = [](const Image& image, std::byte earlier) {
    alignas(TestType) Image value = image;
    Image shown;
    shown.fill(earlier);
    channel::disclose(shown.data(), *std::launder(reinterpret_cast<TestType*>(value.data())));
    return shown;
  };
  // 1 is a value of any field.
  Image ones;
  ones.fill(std::byte{1});
  const Image shown = disclosed(ones, std::byte{0xff});
  const auto padding = static_cast<std::size_t>(std::ranges::count(shown, std::byte{0}));

  CHECK(padding > 0);
  CHECK(padding <= sizeof(TestType) / 3);
  CHECK(shown == disclosed(ones, std::byte{0}));
  CHECK(shown == disclosed(shown, std::byte{0xff}));
}

TEST_CASE("a disclosed event keeps its fields", "[protection]") {
  const Event event{.kind = Event::Kind::left,
                    .cause = Cause::too_slow,
                    .peer = Peer{{Ipv4{1}, 2}, Incarnation{3}},
                    .size = 4};
  std::array<std::byte, sizeof event> shown{};
  channel::disclose(shown.data(), event);
  const auto read = load<Event>(shown.data());
  CHECK((read.kind == event.kind && read.cause == event.cause && read.peer == event.peer &&
         read.size == event.size));
}

TEST_CASE("calls beyond a burst are spaced out, and a pause earns one burst", "[protection]") {
  Ration ration;
  for (const Ration::Time now : {Ration::Time{1h}, Ration::Time{2h}}) {
    for (int call = 0; call < Ration::kBurst; ++call) REQUIRE(ration.book(now) <= now);
    CHECK(ration.book(now) == now + Ration::kSpacing);
    CHECK(ration.book(now) == now + 2 * Ration::kSpacing);
  }
}

/// A loopback connection whose `near` end takes a minute to close, or until `listener` has gone.
struct Lingerer {
  Lingerer() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const linger minute{.l_onoff = 1, .l_linger = 60};
    REQUIRE(::bind(listener.get(), name, size) == 0);
    REQUIRE(::listen(listener.get(), 1) == 0);
    REQUIRE(::getsockname(listener.get(), name, &size) == 0);
    REQUIRE(::connect(near.get(), name, size) == 0);
    REQUIRE(::setsockopt(near.get(), SOL_SOCKET, SO_LINGER, &minute, sizeof minute) == 0);
    const std::vector<char> filler(std::size_t{1} << 20U);
    while (::send(near.get(), filler.data(), filler.size(), MSG_DONTWAIT) > 0) {
    }
  }

  Descriptor listener{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  Descriptor near{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

TEST_CASE("hanging up does not wait for a descriptor that is slow to close", "[protection]") {
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0);
  Descriptor ours{ends[0]};
  const Descriptor theirs{ends[1]};
  CHECK(peek(ours) == Next::nothing_yet);
  const bool behind_empty_message = GENERATE(false, true);
  if (behind_empty_message) REQUIRE(::send(theirs.get(), "", 0, 0) == 0);
  Lingerer slow;
  REQUIRE(channel::send_message(theirs, as_bytes("x"), {}, std::array{slow.near.get()}, false));
  slow.near = {};
  CHECK(peek(ours) == (behind_empty_message ? Next::plain : Next::descriptors));

  const auto closed = std::make_shared<std::promise<void>>();
  const std::future<void> closing = closed->get_future();
  hang_up(std::move(ours), {nullptr, [closed](void* /*nothing*/) { closed->set_value(); }});
  CHECK(closing.wait_for(20ms) == std::future_status::timeout);
  slow.listener = {};
  CHECK(closing.wait_for(30s) == std::future_status::ready);
}

}  // namespace
}  // namespace pollux::service
