#include <fmt/format.h>

#include <optional>
#include <utility>

#include <pollux/error.hpp>

#include "cast/cast.hpp"
#include "cast/disk_thread.hpp"
#include "cast/progress.hpp"
#include "cast/roster.hpp"
#include "console.hpp"
#include "interrupt.hpp"

namespace pollux::cast {
namespace {

/// What a fast link takes in a `kTick`.
constexpr std::size_t kReadAheadBlocks = 8;

/// Reads straight into buffers that the port reads in place.
void read_blocks(const Source& source, Sender& allocator, BlockQueue& queue) {
  Buffer block;
  Packer packer{[&] { return (block = allocator.allocate(kBlockBytes)).bytes(); },
                [&](std::size_t size) {
                  block.resize(size);
                  if (!queue.push(std::move(block))) throw Error{"the cast is over"};
                }};
  source.pack(packer);
}

class Sending {
 public:
  Sending(Node& node, const Source& source, const Options& options)
      : source_{source},
        options_{options},
        roster_{options.receivers, options.timeout},
        reports_{node.open()},
        group_{node.create_group(options.group,
                                 {.fanout = 1,
                                  .slow = Slow::evict,
                                  .slow_after = options.timeout,
                                  .max_members = options.receivers + 1},
                                 {.own_messages = false})} {}

  void run() {
    try {
      gather();
      transfer();
    } catch (const std::exception& error) {
      // If this is lost, the group's end still tells them.
      static_cast<void>(
          group_.send(as_bytes(Cancellation{error.what()}.encode()), {.timeout = kFarewell}));
      static_cast<void>(group_.leave(kFarewell));
      throw;
    }
    static_cast<void>(group_.leave(kFarewell));
    roster_.require_all_done();
  }

 private:
  void gather() {
    tool::say(fmt::format("waiting for {} in group {} at {}",
                          tool::count_of(options_.receivers, "receiver"),
                          tool::quote(options_.group), to_string(group_.self().address().host)));
    const Clock::time_point deadline = Clock::now() + options_.timeout;
    while (!roster_.is_full() && Clock::now() < deadline) listen();
    started_ = true;
  }

  void transfer() {
    if (!roster_.slowest()) return;
    const Announcement announcement{source_.name(), source_.totals(), reports_.address().port,
                                    roster_.working()};
    require_sent(group_.send(as_bytes(announcement.encode())));

    ProgressMeter meter{source_.totals()};
    Sender allocator = reports_.sender();
    DiskThread reader{kReadAheadBlocks,
                      [&](BlockQueue& queue) { read_blocks(source_, allocator, queue); }};
    while (const std::optional slowest = roster_.slowest()) {
      reader.poll();
      send_blocks(reader.queue(), slowest->blocks + kWindowBlocks);
      meter.update(slowest->bytes);
      listen();
      roster_.fail_stalled(blocks_delivered_, Clock::now());
    }
    if (roster_.done() == 0) return;
    tool::say(fmt::format("sent {} to {}: {}", tool::quote(source_.name()),
                          tool::count_of(roster_.done(), "receiver"), meter.summary()));
  }

  void send_blocks(BlockQueue& queue, std::uint64_t limit) {
    for (; blocks_sent_ < limit; ++blocks_sent_) {
      if (!next_block_ && queue.has_block()) next_block_ = queue.pop();
      if (!next_block_) return;
      const Status status = group_.try_send(std::move(*next_block_), {.notify = true});
      if (status == Status::would_block) return;
      require_sent(status);
      next_block_.reset();
    }
  }

  static void require_sent(Status status) {
    if (status != Status::ok) throw Error{fmt::format("cannot send: {}", to_string(status))};
  }

  void listen() {
    tool::throw_if_interrupted();
    static_cast<void>(group_.wait(kTick));
    // A receiver that fails says why and then leaves, so its report must count first.
    std::vector<Event> events;
    group_.poll([](const GroupMessage&) {}, [&](const Event& event) { events.push_back(event); });
    while (reports_.poll([this](const Message& message) { on_report(message); }) != 0) {
    }
    for (const Event& event : events) on_event(event);
  }

  void on_report(const Message& message) {
    try {
      const Report report = Report::decode(message.bytes());
      if (report.member.address().host == message.peer().address().host) roster_.note(report);
    } catch (const Error& error) {
      // Anybody can reach this port, which must not be a way to end the cast.
      tool::say(fmt::format("ignoring {}: {}", to_string(message.peer().address()), error.what()));
    }
  }

  void on_event(const Event& event) {
    switch (event.kind) {
      case Event::Kind::joined:
        if (!started_ && event.peer != group_.self()) roster_.add(event.peer);
        return;
      case Event::Kind::left: return roster_.fail(event.peer, std::string{describe(event.cause)});
      case Event::Kind::completed: ++blocks_delivered_; return;
      case Event::Kind::failed:
      case Event::Kind::ended: throw Error{to_string(event)};
      default: return;
    }
  }

  const Source& source_;
  const Options& options_;
  Roster roster_;
  Endpoint reports_;
  Group group_;
  bool started_ = false;
  /// One that the group had no room for.
  std::optional<Buffer> next_block_;
  std::uint64_t blocks_sent_ = 0;
  std::uint64_t blocks_delivered_ = 0;
};

}  // namespace

void send(Node node, const Source& source, const Options& options) {
  Sending{node, source, options}.run();
}

}  // namespace pollux::cast
