#include "pattern.hpp"

#include <algorithm>

namespace pollux::perf {
namespace {

using Word = std::uint64_t;

// Odd and dense in bits, so that neighbouring messages and neighbouring words differ in most bytes.
constexpr Word kMessageStep = 0x9e3779b97f4a7c15;
constexpr Word kWordStep = 0xd1342543de82ef95;

/// Calls `visit(offset, word, bytes)` for each word of the pattern; the last may be short.
template <class Visit>
void walk_pattern(Bytes message, std::size_t lane, Visit visit) noexcept {
  const std::size_t size = message.size();
  std::size_t offset = size >= sizeof(Label) ? sizeof(Label) : std::min<std::size_t>(size, 1);
  Word word = (Word{lane} << 32U | read_label(message)) * kMessageStep + (lane + 1) * kWordStep;
  word ^= word >> 32U;  // So that the shortest pattern depends on the whole label.
  for (; offset + sizeof word <= size; offset += sizeof word, word += kWordStep) {
    visit(offset, word, sizeof word);
  }
  if (offset < size) visit(offset, word, size - offset);
}

}  // namespace

void write_pattern(std::span<std::byte> labelled, std::size_t lane) noexcept {
  walk_pattern(labelled, lane, [&](std::size_t offset, Word word, std::size_t bytes) {
    std::memcpy(&labelled[offset], &word, bytes);
  });
}

bool holds_pattern(Bytes message, std::size_t lane) noexcept {
  bool holds = true;
  walk_pattern(message, lane, [&](std::size_t offset, Word word, std::size_t bytes) {
    if (std::memcmp(&message[offset], &word, bytes) != 0) holds = false;
  });
  return holds;
}

}  // namespace pollux::perf
