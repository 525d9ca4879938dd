#include "pattern.hpp"

#include <algorithm>
#include <array>

namespace pollux::perf {
namespace {

using Word = std::uint64_t;

// Odd and dense in bits, so that neighbouring messages and neighbouring words differ in most bytes.
constexpr Word kMessageStep = 0x9e3779b97f4a7c15;
constexpr Word kWordStep = 0xd1342543de82ef95;

constexpr std::size_t label_size(std::size_t message_size) noexcept {
  return message_size >= sizeof(Label) ? sizeof(Label) : std::min<std::size_t>(message_size, 1);
}

}  // namespace

Pattern::Pattern(std::size_t message_size, Label label, std::size_t lane) noexcept
    : start_{label_size(message_size)},
      first_word_{(Word{lane} << 32U | label) * kMessageStep + (lane + 1) * kWordStep} {
  first_word_ ^= first_word_ >> 32U;  // So that the shortest pattern depends on the whole label.
}

template <class Visit>
void Pattern::walk(std::size_t offset, std::size_t size, Visit visit) const noexcept {
  std::size_t at = offset < start_ ? start_ - offset : 0;
  if (at >= size) return;
  const std::size_t depth = offset + at - start_;
  Word word = first_word_ + depth / sizeof word * kWordStep;
  if (const std::size_t skip = depth % sizeof word; skip != 0) {
    const std::size_t bytes = std::min(sizeof word - skip, size - at);
    visit(at, word >> (8 * skip), bytes);
    at += bytes;
    word += kWordStep;
  }
  for (; at + sizeof word <= size; at += sizeof word, word += kWordStep) {
    visit(at, word, sizeof word);
  }
  if (at < size) visit(at, word, size - at);
}

void Pattern::write(std::span<std::byte> message) const noexcept {
  walk(0, message.size(), [&](std::size_t at, Word word, std::size_t bytes) {
    std::memcpy(&message[at], &word, bytes);
  });
}

bool Pattern::matches(Bytes piece, std::size_t offset) const noexcept {
  bool same = true;
  walk(offset, piece.size(), [&](std::size_t at, Word word, std::size_t bytes) {
    if (std::memcmp(&piece[at], &word, bytes) != 0) same = false;
  });
  return same;
}

void write_pattern(std::span<std::byte> labelled, std::size_t lane) noexcept {
  Pattern{labelled.size(), read_label(labelled), lane}.write(labelled);
}

bool is_message(Bytes bytes, std::uint64_t number, std::size_t lane) noexcept {
  std::array<std::byte, sizeof(Label)> room{};
  const auto expected = std::span{room}.first(label_size(bytes.size()));
  write_label(expected, number);
  const Label label = read_label(expected);
  return read_label(bytes) == label && Pattern{bytes.size(), label, lane}.matches(bytes, 0);
}

}  // namespace pollux::perf
