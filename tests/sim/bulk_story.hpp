#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "tests/sim/story.hpp"

namespace pollux::sim {

inline constexpr std::size_t kMiB = std::size_t{1} << 20U;
inline constexpr Rights kAllRights = Rights::read | Rights::write | Rights::atomic;

[[nodiscard]] inline Buffer buffer_of(Sender& sender, std::string_view text) {
  Buffer buffer = sender.allocate(text.size());
  copy_bytes(buffer.data(), as_bytes(text));
  return buffer;
}

[[nodiscard]] inline std::uint64_t copied_by(const Actor& actor) {
  return actor.host.counters()[Counter::bytes_copied];
}

/// Keeps Catch from printing megabytes when they differ.
[[nodiscard]] inline bool same(std::string_view left, std::string_view right) {
  return left == right;
}

/// Runs the world until about `bytes` more have come to `host`.
inline void await_bytes(Host& host, std::size_t bytes) {
  const LineStatistics& line = host.nic().switch_port().output.statistics();
  const std::uint64_t goal = line.bytes + bytes;
  REQUIRE(host.world().run_until([&] { return line.bytes >= goal; }));
}

enum class Backing : std::uint8_t { own, buffer };

/// A region with some text in it.
class Memory : Pinned {
 public:
  Memory(Actor& owner, std::string text, Rights rights = Rights::none,
         Backing backing = Backing::own)
      : owner_{owner},
        backing_{backing},
        own_{std::move(text)},
        region_{backing == Backing::own
                    ? owner.endpoint.region(std::as_writable_bytes(std::span{own_}), rights)
                    : owner.endpoint.region(buffer_of(owner.endpoint, own_), rights)} {}

  [[nodiscard]] Region* operator->() { return &region_; }
  [[nodiscard]] std::string_view text() const { return as_text(region_.bytes()); }
  [[nodiscard]] Remote at(std::uint64_t offset) const {
    return {owner_.peer(), region_.key(), offset};
  }

  /// Closes it, and puts its memory to another use if that can be had again.
  void close_and_reuse() {
    region_.close();
    std::ranges::fill(own_, kReused);
    if (backing_ == Backing::buffer) next_ = buffer_of(owner_.endpoint, own_);
  }
  [[nodiscard]] bool is_untouched_since() const {
    const std::string_view now = backing_ == Backing::own ? own_ : as_text(next_.bytes());
    return now.find_first_not_of(kReused) == std::string_view::npos;
  }

 private:
  static constexpr char kReused = '!';

  Actor& owner_;
  Backing backing_;
  std::string own_;
  Region region_;
  Buffer next_;
};

/// Takes every tenth full frame off the wire, and keeps a copy of all of them.
class LateFrames : Pinned {
 public:
  explicit LateFrames(World& world) : world_{world} {}

  /// Sends them all, and interferes no more.
  void release() {
    REQUIRE(frames_.size() > 10);
    recording_ = false;
    for (const Frame& frame : frames_) {
      world_.network().inject(frame);
      world_.run_for(200ns);
    }
    world_.run_for(10ms);
  }

 private:
  World& world_;
  bool recording_ = true;
  std::vector<Frame> frames_;
  Filter filter_{world_.faults(), [this](const Frame& frame) {
                   if (!recording_ || frame.bytes.size() < 1000) return Verdict::pass;
                   frames_.push_back(frame);
                   return frames_.size() % 10 == 0 ? Verdict::drop : Verdict::pass;
                 }};
};

/// Waits for the ending of `actor`'s send with this tag, which must be its only one.
[[nodiscard]] inline Event ending_of(Actor& actor, Number tag, Duration limit = 10s) {
  const auto is_it = [tag](const Event& event) {
    return event.tag == tag &&
           (event.kind == Event::Kind::completed || event.kind == Event::Kind::failed);
  };
  REQUIRE(actor.host.world().run_until([&] { return std::ranges::any_of(actor.events, is_it); },
                                       limit));
  CHECK(std::ranges::count_if(actor.events, is_it) == 1);
  return *std::ranges::find_if(actor.events, is_it);
}

}  // namespace pollux::sim
