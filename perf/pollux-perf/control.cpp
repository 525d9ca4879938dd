#include "control.hpp"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

namespace pollux::perf {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, test, mode, size, window, endpoints, verify, receive, copy,
                                   fanout, order, own_messages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, delivered, lost, duplicated, reordered, corrupt)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cost, frames_sent, retransmits, bytes_copied)

namespace control {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Door, port, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Open, plan, test_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Opened, lanes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Count, sent, last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counted, tally, cost, silent_seconds, peak_memory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Close, reason)

namespace {

/// A smaller buffer would be copied.
constexpr std::size_t kLeastNoteSize = 512;

template <std::size_t Kind = 0>
std::optional<Note> read_note(std::size_t kind, const nlohmann::json& body) {
  if constexpr (Kind == std::variant_size_v<Note>) {
    return std::nullopt;
  } else {
    if (kind == Kind) return body.get<std::variant_alternative_t<Kind, Note>>();
    return read_note<Kind + 1>(kind, body);
  }
}

std::string encode(const Note& note) {
  const auto body = std::visit([](const auto& held) -> nlohmann::json { return held; }, note);
  return nlohmann::json{{"kind", note.index()}, {"body", body}}.dump();
}

}  // namespace

Sent send(Endpoint& endpoint, const Peer& peer, const Note& note) {
  std::string text = encode(note);
  text.resize(std::max(text.size(), kLeastNoteSize), ' ');
  Buffer buffer = endpoint.allocate(text.size());
  std::ranges::copy(as_bytes(text), buffer.data());
  const std::size_t capacity = endpoint.frame_capacity();
  return {endpoint.try_send(peer, std::move(buffer)), (text.size() + capacity - 1) / capacity};
}

std::optional<Note> decode(const Message& message) try {
  std::string text;
  message.for_each_piece([&](Bytes piece) { text += as_text(piece); });
  const auto note = nlohmann::json::parse(text);
  return read_note(note.at("kind").get<std::size_t>(), note.at("body"));
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace control
}  // namespace pollux::perf
