#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "channel/calls.hpp"
#include "channel/channel.hpp"

namespace pollux::test {

/// A connection to a daemon that says whatever the test likes.
class RawClient {
 public:
  struct Heard {
    channel::Answer answer;
    std::string text;
    std::vector<Descriptor> files;
  };

  explicit RawClient(const std::string& path);

  /// False once the daemon has hung up.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  bool say(Bytes bytes, std::span<const int> files = {}) const;
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  bool say(const channel::Call& call) const { return say(std::as_bytes(std::span{&call, 1})); }
  /// Throws if nothing comes.
  [[nodiscard]] Heard hear() const;
  /// Throws unless it succeeds.
  Heard ask(const channel::Call& call) const;  // NOLINT(modernize-use-nodiscard)
  /// Skips answers up to the daemon's reason for detaching it.
  [[nodiscard]] std::string farewell() const;

 private:
  Descriptor socket_;
};

/// A client with an endpoint and a region, whose shared memory is the test's to write.
class Rogue : public RawClient {
 public:
  enum class Opens : std::uint8_t { endpoint, group };

  /// All that it does follows from `seed`.
  Rogue(const std::string& path, unsigned seed, Opens what = Opens::endpoint);

  /// Every file that it was given.
  [[nodiscard]] const std::vector<Descriptor>& files() const noexcept { return files_; }

  /// These add a record with a sound header to its ring. Requests are to its own port.
  void write_sound();
  void write_mutated();
  void write_random();
  void write(channel::Request kind, Bytes body);
  /// Fills the start of each file, where all that steers the engine lies, with random bytes.
  void scribble();

 private:
  struct Record {
    channel::Request kind{};
    std::vector<std::byte> body;
  };

  Heard take_memory(const channel::Call& call);
  [[nodiscard]] Record sound_record();
  [[nodiscard]] channel::Extent some_block();
  [[nodiscard]] std::size_t below(std::size_t limit) { return random_() % limit; }

  std::mt19937_64 random_;
  bool in_group_;
  std::vector<Descriptor> files_;
  std::deque<Mapping> memory_;
  channel::Channel::Facts facts_;
  RegionKey key_ = RegionKey::none;
  std::optional<channel::RingWriter<channel::Request>> ring_;
};

}  // namespace pollux::test
