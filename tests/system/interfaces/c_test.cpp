#include <poll.h>
#include <pollux/pollux.h>

#include <array>
#include <cstring>
#include <memory>
#include <thread>

#include "node.hpp"
#include "tests/support/allocations.hpp"

namespace pollux::test {
namespace {

using Catch::Contains;
using Texts = std::vector<std::string>;

constexpr pollux_duration kLongEnough = Duration{kPatience}.count();

template <class Handle>
auto own(Handle* handle, void (*free)(Handle*)) {
  INFO(pollux_error());
  REQUIRE(handle != nullptr);
  return std::unique_ptr<Handle, void (*)(Handle*)>{handle, free};
}

pollux_node* c_node() {
  static const auto started =
      own(pollux_node_start(static_cast<int>(node_arguments().size()), node_arguments().data()),
          pollux_node_free);
  return started.get();
}

std::string text_at(pollux_bytes bytes) {
  return {static_cast<const char*>(bytes.data), bytes.size};
}

/// An endpoint, and all that it has received.
struct Party {
  explicit Party(const pollux_endpoint_options* options = nullptr)
      : owner{own(pollux_open(c_node(), options), pollux_endpoint_free)} {}

  static void on_message(void* self, const pollux_message* message) {
    static_cast<Party*>(self)->texts.push_back(text_at(pollux_message_bytes(message)));
  }
  static void on_event(void* self, const pollux_event* event) {
    static_cast<Party*>(self)->events.push_back(*event);
  }
  void receive(std::size_t total) {
    while (texts.size() + events.size() < total) {
      REQUIRE(pollux_wait(endpoint, kLongEnough) == POLLUX_OK);
      pollux_poll(endpoint, on_message, on_event, this);
    }
  }
  [[nodiscard]] auto region(std::size_t size, pollux_rights rights) const {
    pollux_buffer buffer{};
    REQUIRE(pollux_allocate(sender, size, &buffer));
    return own(pollux_region_of_buffer(endpoint, &buffer, rights), pollux_region_free);
  }
  [[nodiscard]] pollux_message next_message() const {
    pollux_message message{};
    REQUIRE(pollux_wait(endpoint, kLongEnough) == POLLUX_OK);
    REQUIRE(pollux_receive_burst(endpoint, &message, 1, nullptr, nullptr) == 1);
    return message;
  }

  std::unique_ptr<pollux_endpoint, void (*)(pollux_endpoint*)> owner;
  pollux_endpoint* endpoint = owner.get();
  pollux_sender* sender = pollux_endpoint_sender(endpoint);
  pollux_peer peer{pollux_endpoint_address(endpoint), 0};
  Texts texts;
  std::vector<pollux_event> events;
};

struct Parties {
  Party alice;
  Party bob;
};

}  // namespace

TEST_CASE_METHOD(Parties, "C: every form of send arrives", "[c]") {
  const std::array<pollux_bytes, 2> pieces{{{"ab", 2}, {"cde", 3}}};
  const auto region = alice.region(10, POLLUX_RIGHTS_NONE);
  auto* const memory = static_cast<char*>(pollux_region_data(region.get()));
  std::string_view{"0123456789"}.copy(memory, pollux_region_size(region.get()));
  pollux_slice slice{};
  REQUIRE(pollux_region_slice(region.get(), 2, 3, &slice));
  CHECK((slice.key == pollux_region_key(region.get()) && slice.offset == 2 &&
         slice.data == &memory[2] && slice.size == 3));

  const bool waits = GENERATE(false, true);
  pollux_buffer buffer{};
  REQUIRE(pollux_allocate(alice.sender, 100, &buffer));
  std::memcpy(pollux_buffer_data(&buffer), "own", 3);
  pollux_buffer_resize(&buffer, 3);
  CHECK(pollux_buffer_capacity(&buffer) >= 100);
  pollux_sender* const from = alice.sender;
  const pollux_peer* const to = &bob.peer;
  CHECK((waits ? pollux_send : pollux_try_send)(from, to, "one", 3, nullptr) == POLLUX_OK);
  CHECK((waits ? pollux_send_pieces : pollux_try_send_pieces)(from, to, pieces.data(), 2,
                                                              nullptr) == POLLUX_OK);
  CHECK((waits ? pollux_send_buffer : pollux_try_send_buffer)(from, to, &buffer, nullptr) ==
        POLLUX_OK);
  CHECK((waits ? pollux_send_slices : pollux_try_send_slices)(from, to, pieces[0], &slice, 1,
                                                              nullptr) == POLLUX_OK);
  CHECK(pollux_send_burst(from, to, pieces.data(), 2) == 2);
  pollux_flush(from);

  bob.receive(6);
  CHECK(bob.texts == Texts{"one", "abcde", "own", "ab234", "ab", "cde"});
  CHECK(pollux_buffer_size(&buffer) == 0);
}

TEST_CASE_METHOD(Parties, "C: a message names its sender, and can be kept", "[c]") {
  const auto other = own(pollux_sender_new(alice.endpoint), pollux_sender_free);
  REQUIRE(pollux_send(other.get(), &bob.peer, "hello", 5, nullptr) == POLLUX_OK);
  const pollux_message message = bob.next_message();
  CHECK(text_at({message.data, message.size}) == "hello");
  CHECK(message.peer.address.host == alice.peer.address.host);
  CHECK(message.peer.address.port == alice.peer.address.port);
  CHECK(message.peer.incarnation != 0);
  std::string pieces;
  pollux_message_for_each_piece(
      &message,
      [](void* all, pollux_bytes piece) { *static_cast<std::string*>(all) += text_at(piece); },
      &pieces);
  CHECK(pieces == "hello");

  pollux_buffer kept{};
  REQUIRE(pollux_message_keep(&message, &kept));
  CHECK(pollux_close(bob.endpoint, kLongEnough) == POLLUX_OK);
  CHECK(text_at({pollux_buffer_data(&kept), pollux_buffer_size(&kept)}) == "hello");
  pollux_buffer_free(&kept);
  CHECK(pollux_buffer_data(&kept) == nullptr);
}

TEST_CASE_METHOD(Parties, "C: remote memory, with its events", "[c]") {
  constexpr pollux_rights kAll = POLLUX_RIGHTS_READ | POLLUX_RIGHTS_WRITE | POLLUX_RIGHTS_ATOMIC;
  const auto target = bob.region(16, kAll);
  const auto local = alice.region(8, POLLUX_RIGHTS_NONE);
  pollux_slice slice{};
  REQUIRE(pollux_region_slice(local.get(), 0, 8, &slice));
  pollux_remote at{bob.peer, pollux_region_key(target.get()), 8};
  pollux_send_options options = pollux_send_defaults();
  options.tag = 7;
  options.notice = true;

  const bool waits = GENERATE(false, true);
  const std::uint64_t forty = 40;
  REQUIRE((waits ? pollux_put : pollux_try_put)(alice.sender, &at, &forty, 8, &options) ==
          POLLUX_OK);
  bob.receive(1);
  REQUIRE((waits ? pollux_fetch_add : pollux_try_fetch_add)(alice.sender, &at, 2, nullptr) ==
          POLLUX_OK);
  alice.receive(1);
  REQUIRE((waits ? pollux_get : pollux_try_get)(alice.sender, &at, &slice, nullptr) == POLLUX_OK);
  alice.receive(2);
  at.offset = 16;
  REQUIRE((waits ? pollux_put_slice : pollux_try_put_slice)(alice.sender, &at, &slice, nullptr) ==
          POLLUX_OK);
  CHECK(pollux_close_receiving(alice.endpoint, Party::on_message, Party::on_event, &alice,
                               kLongEnough) == POLLUX_OK);

  const pollux_event& written = bob.events.at(0);
  CHECK((written.kind == POLLUX_EVENT_WRITTEN && written.tag == 7 && written.offset == 8));
  CHECK(alice.events.at(0).value == 40);
  CHECK(*static_cast<const std::uint64_t*>(slice.data) == 42);
  CHECK(alice.events.at(2).cause == POLLUX_CAUSE_OUT_OF_RANGE);
  std::array<char, 7> text{};
  CHECK(pollux_event_format(&alice.events.at(2), text.data(), text.size()) > text.size());
  CHECK(text.data() == std::string{"a send"});
}

TEST_CASE_METHOD(Parties, "C: only a launched node makes a region of any memory", "[c]") {
  std::array<char, 8> memory{};
  pollux_region* const region =
      pollux_region_of_memory(alice.endpoint, memory.data(), memory.size(), 0);
  if (node_arguments().at(1) == std::string{"--socket"}) {
    CHECK(region == nullptr);
    CHECK_THAT(pollux_error(), Contains("allocate"));
  } else {
    CHECK(pollux_region_data(own(region, pollux_region_free).get()) == memory.data());
  }
}

TEST_CASE("C: a group delivers numbered messages", "[c]") {
  const auto owner =
      own(pollux_group_create(c_node(), "news", nullptr, nullptr), pollux_group_free);
  std::uint32_t host = 0;
  REQUIRE(pollux_node_addresses(c_node(), &host, 1) == 1);
  const auto member =
      own(pollux_group_join(c_node(), "news", to_string(Ipv4{host}).c_str(), nullptr),
          pollux_group_free);
  std::array<pollux_peer, 2> members{};
  REQUIRE(pollux_group_members(member.get(), members.data(), 2) == 2);
  CHECK(members[1].incarnation == pollux_group_self(member.get()).incarnation);

  const pollux_bytes second{"b", 1};
  CHECK(pollux_group_send(owner.get(), "a", 1, nullptr) == POLLUX_OK);
  CHECK(pollux_group_send_burst(owner.get(), &second, 1) == 1);
  pollux_group_flush(owner.get());
  std::string seen;
  const auto note = [](void* all, const pollux_message* message, std::uint64_t number) {
    *static_cast<std::string*>(all) +=
        std::to_string(number) + text_at(pollux_message_bytes(message));
  };
  while (seen.size() < 4) {
    REQUIRE(pollux_group_wait(member.get(), kLongEnough) == POLLUX_OK);
    pollux_group_poll(member.get(), note, nullptr, &seen);
  }
  CHECK(seen == "0a1b");
  CHECK(pollux_group_leave(member.get(), kLongEnough) == POLLUX_OK);
  CHECK(pollux_group_barrier(owner.get(), kLongEnough) == POLLUX_OK);
}

TEST_CASE_METHOD(Parties, "C: an armed descriptor wakes", "[c]") {
  REQUIRE(pollux_arm(bob.endpoint) == 1);
  REQUIRE(pollux_send(alice.sender, &bob.peer, "go", 2, nullptr) == POLLUX_OK);
  pollfd bell{pollux_fd(bob.endpoint), POLLIN, 0};
  CHECK(::poll(&bell, 1, kLongEnough / POLLUX_MILLISECOND) == 1);
  REQUIRE(pollux_wait(bob.endpoint, kLongEnough) == POLLUX_OK);
  CHECK(pollux_arm(bob.endpoint) == 0);
}

TEST_CASE_METHOD(Parties, "C: the data path does not use the heap, and is counted", "[c]") {
  const auto exchange = [&] {
    pollux_buffer buffer{};
    pollux_message message{};
    const bool done = pollux_send(alice.sender, &bob.peer, "go", 2, nullptr) == POLLUX_OK &&
                      pollux_wait(bob.endpoint, kLongEnough) == POLLUX_OK &&
                      pollux_receive_burst(bob.endpoint, &message, 1, nullptr, nullptr) == 1 &&
                      pollux_message_keep(&message, &buffer);
    pollux_buffer_free(&buffer);
    return done;
  };
  // The descriptor and the first buffer are set up on demand.
  REQUIRE(pollux_fd(bob.endpoint) >= 0);
  REQUIRE(exchange());
  const std::uint64_t before = heap_allocations();
  int exchanged = 0;
  while (exchanged < 100 && exchange()) ++exchanged;
  const std::uint64_t after = heap_allocations();
  CHECK(after == before);
  CHECK(exchanged == 100);

  std::vector<std::uint64_t> values(pollux_node_counters(c_node(), nullptr, 0));
  REQUIRE(pollux_node_counters(c_node(), values.data(), values.size()) == kCounterCount);
  const auto index = static_cast<std::size_t>(Counter::messages_sent);
  CHECK(pollux_counter_name(index) == std::string{"messages_sent"});
  CHECK(values[index] >= 100);
  CHECK(pollux_counter_name(values.size()) == nullptr);
}

TEST_CASE_METHOD(Parties, "C: a failed set-up call leaves its reason with its thread", "[c]") {
  const auto refused = [](bool failed, bool is_usage, const std::string& words) {
    CHECK(failed);
    CHECK_THAT(pollux_error(), Contains(words));
    CHECK(pollux_error_is_usage() == is_usage);
  };
  pollux_endpoint_options options = pollux_endpoint_defaults();
  options.port = bob.peer.address.port;
  refused(pollux_open(c_node(), &options) == nullptr, false, std::to_string(options.port));
  options.mode = 9;
  refused(pollux_open(c_node(), &options) == nullptr, true, "mode is 9");
  pollux_peer peer{};
  refused(!pollux_endpoint_peer(alice.endpoint, "castor", 1, &peer), true, "castor");
  refused(!pollux_address_parse(nullptr, 1, &peer.address), true, "not an IPv4 address");
  refused(pollux_region_of_memory(alice.endpoint, &peer, 1, 8) == nullptr, true, "rights is 8");
  pollux_buffer buffer{};
  CHECK_FALSE(pollux_allocate(alice.sender, SIZE_MAX / 2, &buffer));
  CHECK(pollux_close(alice.endpoint, 0) == POLLUX_OK);
  refused(pollux_fd(alice.endpoint) == -1, false, "closed");

  std::string elsewhere = "unread";
  std::thread{[&] { elsewhere = pollux_error(); }}.join();
  CHECK(elsewhere.empty());
  CHECK(pollux_status_name(POLLUX_WOULD_BLOCK) == std::string{"would_block"});
  CHECK(pollux_status_name(200) == std::string{"unknown"});
}

}  // namespace pollux::test
