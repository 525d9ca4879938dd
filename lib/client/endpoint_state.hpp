#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "client/attachment.hpp"
#include "client/reader.hpp"
#include "client/submitter.hpp"

namespace pollux::client {

/// What stands behind an `Endpoint`: its reader, its submitters, and the steps of closing.
class EndpointState : Pinned {
 public:
  using Opening = std::function<std::shared_ptr<channel::Channel>(channel::Control&)>;

  EndpointState(std::shared_ptr<channel::Host> host, channel::Driver& driver, const Opening& open);

  [[nodiscard]] const channel::Channel::Facts& facts() const noexcept {
    return attachment_.channel->facts();
  }
  [[nodiscard]] const Attachment& attachment() const noexcept { return attachment_; }
  [[nodiscard]] Reader& reader() noexcept { return reader_; }
  [[nodiscard]] const std::shared_ptr<Submitter>& own_submitter() const noexcept { return own_; }
  /// One that no thread is using.
  [[nodiscard]] std::shared_ptr<Submitter> spare_submitter();

  Status wait(Duration timeout) noexcept;
  [[nodiscard]] int fd();
  [[nodiscard]] bool arm() { return !is_closed() && reader_.arm(); }

  /// Starts a close in which the application goes on polling.
  void begin_close(Duration timeout) noexcept;
  /// True once nothing is left to wait for or to hand over.
  [[nodiscard]] bool advance_close() noexcept;
  Status close(Duration timeout) noexcept;
  [[nodiscard]] bool is_closed() const noexcept { return phase_ == Phase::closed; }

 private:
  enum class Phase : std::uint8_t { open, draining, stopped, closed };

  struct Spare {
    std::unique_ptr<Submitter> submitter;
    std::atomic<bool> in_use = true;
  };

  [[nodiscard]] std::unique_ptr<Submitter> new_submitter();
  Status poll_for(Duration timeout) noexcept;
  Status sleep_until(Instant deadline) noexcept;
  [[nodiscard]] bool all_ended() const noexcept;
  /// No more sends will end.
  [[nodiscard]] bool drained() const noexcept;
  /// For a member of a group.
  [[nodiscard]] bool has_left() const noexcept;
  /// Peers first get the replies that they are owed, for as long as `waiter` allows.
  void stop_receiving(Waiter& waiter) noexcept;
  void stop_sending() noexcept;

  Attachment attachment_;
  std::shared_ptr<Submitter> own_;
  Reader reader_;
  std::vector<std::shared_ptr<Spare>> spares_;
  Phase phase_ = Phase::open;
  /// The last `wait` slept until its time was up.
  bool quiet_ = false;
  std::optional<Waiter> closing_;
};

}  // namespace pollux::client
