#pragma once

#include <cstdint>
#include <memory>

#include "channel/channel.hpp"
#include "channel/host.hpp"

namespace pollux::client {

/// An endpoint's ties to its engine. Holding one keeps the engine running.
struct Attachment {
  /// Inline, runs a turn of the engine. Says whether that found work.
  [[nodiscard]] bool advance() const noexcept { return driver->runs_inline() && driver->turn(); }

  std::shared_ptr<channel::Host> host;
  channel::Driver* driver = nullptr;
  std::shared_ptr<channel::Channel> channel;
};

/// Tells when a thread has come round to the same endpoint with nothing done in between. Only then
/// may it give up its core: one quiet endpoint among many says nothing.
class IdleSpotter {
 public:
  void worked() noexcept {
    this_thread.streak = 0;
    round_ = this_thread.round++;
  }

  void found_nothing(channel::Host& host) noexcept {
    if (round_ == this_thread.round) {
      ++this_thread.round;
      host.relax(++this_thread.streak);
    }
    round_ = this_thread.round;
  }

 private:
  struct Thread {
    std::uint64_t round;
    std::uint64_t streak;
  };

  // The default model would call into the dynamic linker on every poll.
  [[gnu::tls_model("initial-exec")]] static inline thread_local constinit Thread this_thread{};
  std::uint64_t round_ = 0;
};

/// The waiting part of a blocking call.
class Waiter {
 public:
  Waiter(const Attachment& attachment, Duration timeout) noexcept
      : attachment_{&attachment},
        since_{attachment.host->clock().now()},
        deadline_{deadline_after(since_, timeout)} {}

  /// Lets the engine move. False once the time is up.
  [[nodiscard]] bool step() noexcept {
    const bool worked = attachment_->advance();
    const Instant now = attachment_->host->clock().now();
    if (now >= deadline_) return false;
    if (worked) {
      since_ = now;
    } else {
      attachment_->host->pause(since_, deadline_);
    }
    return true;
  }

 private:
  const Attachment* attachment_;
  Instant since_;
  Instant deadline_;
};

}  // namespace pollux::client
