#include "client/reader.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"

namespace pollux::client {

using channel::Report;

Reader::Reader(const Attachment& attachment, Submitter& submitter)
    : ring_{attachment.channel->reports()},
      attachment_{attachment},
      driver_{*attachment.driver},
      signals_{attachment.channel->signals()},
      submitter_{submitter},
      in_frames_{&submitter, &attachment.channel->arena()} {
  placed_.fill(in_frames_);
}

[[gnu::always_inline]] inline Reader::Holds Reader::load(
    const channel::ReportReader::Record& record) noexcept {
  if (driver_.wave().on_read()) driver_.transmit();
  current_ = ring_.tail();
  ring_.advance(record);
  const std::byte* const body = record.body.data();
  if (record.kind >= Report::event) [[unlikely]] {
    if (record.kind == Report::event) return load_event(pollux::load<channel::Happening>(body));
    cursor_.number = pollux::load<std::uint64_t>(body);
    return Holds::nothing;
  }
  cursor_.peer = pollux::load<Peer>(body);
  Bytes rest = record.body.subspan(sizeof(Peer));
  if (record.kind == Report::placed) {
    cursor_.storage = &placed_[placed_count_++];
    cursor_.storage->block = in_frames_.arena->block_at(pollux::load<channel::Extent>(rest.data()));
    cursor_.whole = cursor_.storage->block.memory.data();
    cursor_.whole_size = cursor_.storage->block.size;
    return Holds::whole;
  }
  if (record.kind == Report::scattered) {
    const auto scattered = pollux::load<channel::Pieces>(rest.data());
    cursor_.storage = &placed_[placed_count_++];
    cursor_.storage->pieces = scattered.pieces;
    cursor_.whole = nullptr;
    cursor_.whole_size = scattered.size;
    return Holds::whole;
  }
  if (record.kind == Report::lent) rest = pollux::load<Bytes>(rest.data());
  if (record.kind == Report::copied)
    rest = in_frames_.arena->block_at(pollux::load<channel::Extent>(rest.data())).bytes();
  cursor_.storage = &in_frames_;
  cursor_.next = rest.data();
  cursor_.end = rest.data() + rest.size();
  return Holds::packed;
}

[[gnu::always_inline]] inline Reader::Holds Reader::load_next() noexcept {
  // A burst that filled up, or a handler that threw, left the rest of a frame.
  if (cursor_.next != cursor_.end) return Holds::packed;
  if (repeats_ != 0) [[unlikely]] {
    --repeats_;
    return Holds::event;
  }
  while (allowance_ != 0) {
    --allowance_;
    if (const auto record = ring_.peek()) {
      if (const Holds holds = load(record); holds != Holds::nothing) return holds;
    } else if (!submitter_.find_writable()) {
      if (!has_news_of_daemon()) [[likely]]
        break;
      // What the daemon wrote before it went comes first.
      if (ring_.peek()) continue;
      told_of_daemon_ = true;
      return load_event({{.kind = Event::Kind::detached, .cause = Cause::daemon_lost}});
    } else if (const Holds holds = load_event(
                   {{.kind = Event::Kind::writable, .peer = submitter_.ledger().take_writable()}});
               holds != Holds::nothing) {
      return holds;
    }
  }
  return Holds::nothing;
}

Reader::Holds Reader::load_event(const channel::Happening& happening) noexcept {
  // Before the handler runs, so that it can send again.
  if (is_after(happening.failure, signals_.seen.load(std::memory_order_relaxed))) {
    if (handles_events_) signals_.handled.store(happening.failure, std::memory_order_relaxed);
    signals_.seen.store(happening.failure, std::memory_order_release);
  }
  if (handles_events_) {
    cursor_.event = happening.event;
    repeats_ = happening.repeats - 1;
    return Holds::event;
  }
  if (happening.event.kind == Event::Kind::failed) {
    unhandled_ = std::max(unhandled_, happening.event.status);
  }
  return Holds::nothing;
}

[[gnu::always_inline]] inline bool Reader::prepare(bool handles_events) noexcept {
  handles_events_ = handles_events;
  allowance_ = kRecordsPerPoll;
  if (discarded_) [[unlikely]]
    return false;
  release();
  if (doorbell_) doorbell_->answer();
  submitter_.flush();
  bool worked = std::exchange(sent_, submitter_.position()) != submitter_.position();
  // One turn serves every endpoint, so a thread that polls many runs one for each round of them.
  if (driver_.runs_inline() && !ring_.peek()) {
    const std::uint32_t turns = driver_.polled_turns().load(std::memory_order_relaxed);
    if (std::exchange(turn_seen_, turns) == turns || driver_.wave().has_passed()) {
      driver_.polled_turns().store(++turn_seen_, std::memory_order_relaxed);
      worked |= driver_.turn();
    } else if (driver_.wave().gathers()) {
      driver_.transmit();
    }
  }
  if (worked || ring_.peek() || cursor_.next != cursor_.end) {
    idle_.worked();
  } else {
    in_frames_.arena->trim();
    idle_.found_nothing(*attachment_.host);
  }
  return true;
}

Reader::Holds Reader::first(bool handles_events) noexcept {
  return prepare(handles_events) ? load_next() : Holds::nothing;
}

Reader::Holds Reader::next() noexcept {
  // The replies to one frame leave before the next is handled, so that both ends work at once.
  submitter_.flush();
  if (discarded_) [[unlikely]]
    return Holds::nothing;
  release();
  const Holds holds = load_next();
  if (holds == Holds::nothing) release();
  return holds;
}

bool Reader::fill(std::span<Message> messages, bool handles_events, std::size_t& count) noexcept {
  if (!prepare(handles_events)) return true;
  Message* to = messages.data();
  Message* const end = to + messages.size();
  while (to != end && placed_count_ != kPlacedPerBurst) {
    // An event must not overtake the messages before it.
    if (to != messages.data() && cursor_.next == cursor_.end) {
      if (const auto record = ring_.peek(); !record || record.kind == Report::event) break;
    }
    const Holds holds = load_next();
    if (holds == Holds::nothing) break;
    if (holds == Holds::event) return false;
    if (holds == Holds::whole) *to++ = cursor_.take_whole();
    detail::Cursor walk{cursor_.next, cursor_.end, cursor_.peer, cursor_.storage};
    while (walk.next != walk.end && to != end) *to++ = walk.take_packed();
    cursor_.next = walk.next;
  }
  count = static_cast<std::size_t>(to - messages.data());
  return true;
}

void Reader::release() noexcept {
  if (placed_count_ != 0) free_placed();
  const channel::RingPosition done = cursor_.next != cursor_.end ? current_ : ring_.tail();
  if (done == released_ || discarded_) return;
  released_ = done;
  ring_.release(done);
}

void Reader::free_placed() noexcept {
  for (detail::Storage& storage : std::span{placed_}.first(std::exchange(placed_count_, 0))) {
    if (!storage.block.memory.empty()) storage.arena->give(std::exchange(storage.block, {}).memory);
  }
  in_frames_.arena->trim();
}

bool Reader::ready() noexcept {
  // What a burst was lent may fill the ring, and only a receive call ends that.
  const bool blocks_more =
      released_ != ring_.tail() && signals_.backlog.load(std::memory_order_relaxed);
  return !discarded_ && (cursor_.next != cursor_.end || repeats_ != 0 || ring_.peek() ||
                         blocks_more || submitter_.find_writable() || has_news_of_daemon());
}

Doorbell& Reader::doorbell() { return doorbell_ ? *doorbell_ : doorbell_.emplace(attachment_); }

bool Reader::arm() {
  if (ready()) return false;
  submitter_.flush_all();
  doorbell().arm(submitter_.ledger().any_blocked());
  // Inline, somebody else must now run the engine.
  if (driver_.runs_inline()) driver_.rouse();
  return !ready();
}

void Reader::discard() noexcept {
  discarded_ = true;
  handles_events_ = false;
  if (std::exchange(repeats_, 0) != 0) static_cast<void>(load_event({cursor_.event}));
  free_placed();
  while (const auto record = ring_.peek()) {
    static_cast<void>(load(record));
    free_placed();
  }
  cursor_.next = cursor_.end;
  ring_.release();
}

}  // namespace pollux::client
