#include "rogue.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "base/bytes.hpp"
#include "daemon.hpp"

namespace pollux::test {
namespace {

constexpr std::size_t kRogueBlock = std::size_t{64} << 10U;

template <class Part>
void append_part(std::vector<std::byte>& body, const Part& part) {
  body.resize(body.size() + sizeof part);
  store(&body[body.size() - sizeof part], part);
}

}  // namespace

RawClient::RawClient(const std::string& path)
    : socket_{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)} {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(&address.sun_path[0], sizeof address.sun_path - 1);
  const timeval timeout{.tv_sec = kEventually.count()};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    ::setsockopt(socket_.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
  if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw std::system_error{errno, std::generic_category(), "connect"};
}

bool RawClient::say(Bytes bytes, std::span<const int> files) const {
  return channel::send_message(socket_, bytes, {}, files, true);
}

RawClient::Heard RawClient::hear() const {
  std::vector<std::byte> room(channel::kLargestAnswer);
  Heard heard;
  const auto size = channel::receive_message(socket_, room, heard.files);
  if (!size) throw std::runtime_error{"the daemon has hung up, or does not answer"};
  heard.answer = load<channel::Answer>(room.data());
  heard.text = as_text(Bytes{room}.first(*size).subspan(sizeof heard.answer));
  return heard;
}

RawClient::Heard RawClient::ask(const channel::Call& call) const {
  say(call);
  Heard heard = hear();
  if (heard.answer.outcome != channel::Answer::Outcome::ok) throw std::runtime_error{heard.text};
  return heard;
}

std::string RawClient::farewell() const {
  for (;;) {
    const Heard heard = hear();
    if (heard.answer.outcome == channel::Answer::Outcome::detached) return heard.text;
  }
}

Rogue::Rogue(const std::string& path, unsigned seed, Opens what)
    : RawClient{path}, random_{seed}, in_group_{what == Opens::group} {
  using channel::Verb;
  ask({.verb = Verb::hello});
  take_memory({.verb = Verb::arena});
  take_memory({.verb = Verb::grow, .extent = {.size = kHugepage}});
  channel::Call open{.verb = in_group_ ? Verb::enrol : Verb::open,
                     .options = {.mode = in_group_ ? Mode::ordered : static_cast<Mode>(below(4))},
                     .settings = {.max_message = kRogueBlock / 2},
                     .timeout = kEventually,
                     .own_messages = 1};
  open.name_size =
      static_cast<std::uint8_t>(std::to_string(seed).copy(open.name.data(), open.name.size()));
  facts_ = load<channel::Channel::Facts>(as_bytes(take_memory(open).text).data());
  ring_.emplace(memory_.back().as<channel::Outbox::Shared>()->ring);
  key_ = RegionKey{ask({.verb = Verb::add_region,
                        .port = facts_.options.port,
                        .rights = Rights::read | Rights::write | Rights::atomic,
                        .extent = {0, kRogueBlock, kRogueBlock}})
                       .answer.value};
}

RawClient::Heard Rogue::take_memory(const channel::Call& call) {
  Heard heard = ask(call);
  for (Descriptor& file : heard.files) {
    struct stat status{};
    ::fstat(file.get(), &status);
    memory_.emplace_back(static_cast<std::size_t>(status.st_size), file);
    files_.push_back(std::move(file));
  }
  ask({.verb = channel::Verb::mapped, .port = 1});
  return heard;
}

channel::Extent Rogue::some_block() {
  return {below(kHugepage / kRogueBlock) * kRogueBlock, kRogueBlock, 1 + below(kRogueBlock)};
}

Rogue::Record Rogue::sound_record() {
  using channel::Request;
  using Kind = channel::Access::Kind;
  std::vector<Request> kinds{Request::packed, Request::noted, Request::post};
  if (facts_.options.mode != Mode::unreliable) kinds.push_back(Request::large);
  if (in_group_) {
    kinds.push_back(Request::barrier);
  } else {
    kinds.insert(kinds.end(), {Request::remote, Request::remote, Request::watch, Request::unwatch});
  }
  Record record{kinds[below(kinds.size())]};
  std::vector<std::byte>& body = record.body;
  const channel::SliceName slice{key_, below(kRogueBlock / 2), 1 + below(kRogueBlock / 2)};
  append_part(
      body,
      channel::Target{.host = facts_.options.address, .port = facts_.options.port, .messages = 1});
  if (record.kind >= Request::noted && record.kind <= Request::remote)
    append_part(body, channel::Note{.tag = random_(), .notify = true, .confirm = below(2) == 0});
  if (record.kind <= Request::noted) {
    const auto length = static_cast<detail::PackedLength>(below(100));
    append_part(body, length);
    body.resize(body.size() + length);
  } else if (record.kind == Request::remote) {
    const auto kind = static_cast<Kind>(below(3));
    append_part(body, kind == Kind::put ? some_block() : channel::Extent{});
    append_part(body, channel::Access{key_, 8 * below(100), 1, kind, below(2) == 0});
    if (kind == Kind::get) append_part(body, slice);
  } else if (record.kind == Request::large && !in_group_ && below(2) == 0) {
    append_part(body, below(2) == 0 ? some_block() : channel::Extent{});
    append_part(body, slice);
  } else if (record.kind <= Request::post) {
    append_part(body, some_block());
  }
  return record;
}

void Rogue::write_sound() {
  const Record record = sound_record();
  write(record.kind, record.body);
}

void Rogue::write_mutated() {
  constexpr std::array<std::uint64_t, 6> kEdges{0, 0, 1, kRogueBlock, INT64_MAX, UINT64_MAX};
  auto [kind, body] = sound_record();
  switch (below(8)) {
    case 0: kind = static_cast<channel::Request>(below(9)); break;
    case 1: body.resize(below(body.size() + 8)); break;
    case 2: body[below(body.size())] = static_cast<std::byte>(random_()); break;
    case 3:
    case 4: body[below(body.size())] ^= std::byte{1} << below(8); break;
    default: store(&body[8 * below(body.size() / 8)], kEdges.at(below(kEdges.size())));
  }
  // A stray message to another client would be within the rules, and would spoil its count.
  constexpr std::size_t kPortAt = offsetof(channel::Target, port);
  if (body.size() >= sizeof(channel::Target) && load<std::uint16_t>(&body[kPortAt]) != 0)
    store(&body[kPortAt], facts_.options.port);
  write(kind, body);
}

void Rogue::write_random() {
  std::vector<std::byte> body(below(200));
  for (std::byte& byte : body) byte = static_cast<std::byte>(random_());
  write(static_cast<channel::Request>(below(9)), body);
}

void Rogue::write(channel::Request kind, Bytes body) {
  std::byte* const room = ring_.value().claim(body.size());
  if (room == nullptr) throw std::logic_error{"the test has filled the ring"};
  std::ranges::copy(body, room);
  ring_.value().publish(kind, body.size());
}

void Rogue::scribble() {
  for (const Mapping& memory : memory_) {
    const std::size_t words = std::min(memory.size(), 2 * kRogueBlock) / sizeof(std::uint64_t);
    std::ranges::generate(std::span{memory.as<std::uint64_t>(), words}, std::ref(random_));
  }
}

}  // namespace pollux::test
