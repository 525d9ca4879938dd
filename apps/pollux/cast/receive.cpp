#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <optional>

#include <pollux/error.hpp>

#include "cast/cast.hpp"
#include "cast/disk_thread.hpp"
#include "cast/progress.hpp"
#include "console.hpp"
#include "interrupt.hpp"

namespace pollux::cast {
namespace {

/// A report is due after this many blocks, or this long after the last if there is any news.
constexpr std::uint64_t kReportBlocks = kWindowBlocks / 4;
constexpr Duration kReportPeriod = std::chrono::milliseconds{50};

constexpr auto kTooLate = "the cast began without this receiver: start it earlier, and cast again";

std::string_view fix_for(Cause cause) noexcept {
  switch (cause) {
    case Cause::no_owner: return "check --owner, and start the sender within --timeout";
    case Cause::no_group: return "give the sender's --group";
    case Cause::group_full: return "the sender has all of its --receivers";
    default: return "cast again";
  }
}

class Receiving {
 public:
  Receiving(Node& node, Destination& destination, const Options& options)
      : destination_{destination},
        options_{options},
        owner_{parse_ipv4(options.owner)},
        writer_{kWindowBlocks, [this](BlockQueue& queue) { write_blocks(queue); }},
        reports_{node.open()},
        group_{node.start_join(options.group, options.owner, {.timeout = options.timeout})} {}

  void run() {
    try {
      transfer();
    } catch (const std::exception& error) {
      writer_.queue().abandon();
      if (!ended_) report(Report::State::failed, error.what());
      depart();
      throw;
    }
    if (!ended_) report(Report::State::done);
    tool::say(fmt::format("received {}: {}", tool::quote(name_), meter_->summary()));
    linger();
    depart();
  }

 private:
  /// On the disk thread.
  void write_blocks(BlockQueue& queue) {
    for (Unpacker unpacker; !destination_.is_complete();) {
      const std::optional block = queue.pop();
      if (!block) return;
      for (const Record& record : unpacker.unpack(block->bytes())) destination_.apply(record);
      bytes_written_ = destination_.bytes_written();
      ++blocks_written_;
    }
  }

  void transfer() {
    while (!writer_.poll()) {
      listen();
      if (!meter_) continue;
      meter_->update(bytes_written_);
      if (is_report_due()) report(Report::State::working);
    }
    if (!destination_.is_complete()) throw Error{ended_.value()};
  }

  /// Stays in the chain, since leaving would make the sender repeat what is on its way to others.
  void linger() {
    const Clock::time_point deadline = Clock::now() + options_.timeout;
    try {
      while (!ended_ && Clock::now() < deadline) listen();
    } catch (const Error&) {
      // The copy is on disk, whatever happens now.
    }
  }

  /// The last report goes first, or the sender would know only that this member left.
  void depart() {
    static_cast<void>(reports_.close(ended_ ? Duration{} : kFarewell));
    static_cast<void>(group_.leave(kFarewell));
  }

  void listen() {
    tool::throw_if_interrupted();
    static_cast<void>(group_.wait(kTick));
    group_.poll([this](const GroupMessage& message) { on_message(message); },
                [this](const Event& event) { on_event(event); });
    // Only failures come here, and the group tells of a lost sender too.
    reports_.poll([](const Message&) {}, [](const Event&) {});
  }

  void on_message(const GroupMessage& message) {
    if (ended_ || message.peer().address().host != owner_) return;
    const Bytes bytes = message.bytes();
    if (has_type(bytes, Type::cancellation)) {
      return end("the sender gave up: " + Cancellation::decode(bytes).reason);
    }
    if (!meter_) return begin(message);
    if (!writer_.queue().has_room()) {
      throw Error{"the sender went on without this receiver: raise its --timeout"};
    }
    writer_.queue().push(message.keep());
  }

  void begin(const GroupMessage& message) {
    if (has_type(message.bytes(), Type::block)) throw Error{kTooLate};
    const Announcement announcement = Announcement::decode(message.bytes());
    if (!std::ranges::contains(announcement.receivers, group_.self())) throw Error{kTooLate};
    sender_ = Peer{Address{message.peer().address().host, announcement.report_port}};
    name_ = announcement.name;
    meter_.emplace(announcement.totals);
  }

  void on_event(const Event& event) {
    if (event.kind == Event::Kind::joined && event.peer == group_.self()) {
      joined_ = true;
      tool::say("joined group " + tool::quote(options_.group));
    }
    if (event.kind != Event::Kind::ended) return;
    if (!joined_) {
      end(fmt::format("cannot join group {} at {} ({}): {}", tool::quote(options_.group),
                      options_.owner, describe(event.cause), fix_for(event.cause)));
    } else if (!meter_ && event.cause == Cause::owner_left) {
      end(kTooLate);
    } else {
      end(fmt::format("the cast broke off ({}): {}", describe(event.cause), fix_for(event.cause)));
    }
  }

  /// What has arrived is still written, and may be all of it.
  void end(const std::string& reason) {
    if (!ended_) ended_ = reason;
    writer_.queue().close();
  }

  [[nodiscard]] bool is_report_due() const {
    const std::uint64_t news = blocks_written_ - blocks_reported_;
    return !ended_ &&
           (news >= kReportBlocks || (news != 0 && Clock::now() - reported_at_ >= kReportPeriod));
  }

  void report(Report::State state, const std::string& reason = {}) {
    if (!sender_) return;
    const Report report{group_.self(), state, blocks_written_, bytes_written_, reason};
    if (reports_.try_send(*sender_, as_bytes(report.encode())) != Status::ok) return;
    blocks_reported_ = report.blocks;
    reported_at_ = Clock::now();
  }

  Destination& destination_;
  const Options& options_;
  Ipv4 owner_;
  std::atomic<std::uint64_t> blocks_written_ = 0;
  std::atomic<std::uint64_t> bytes_written_ = 0;
  /// Before the group, which is then left even if the disk hangs.
  DiskThread writer_;
  Endpoint reports_;
  Group group_;

  bool joined_ = false;
  /// From the announcement.
  std::optional<Peer> sender_;
  std::string name_;
  std::optional<ProgressMeter> meter_;
  /// Why no more blocks will come.
  std::optional<std::string> ended_;
  std::uint64_t blocks_reported_ = 0;
  Clock::time_point reported_at_;
};

}  // namespace

void receive(Node node, Destination& destination, const Options& options) {
  Receiving{node, destination, options}.run();
}

}  // namespace pollux::cast
