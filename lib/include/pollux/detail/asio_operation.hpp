#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/dispatch.hpp>

#include <pollux/detail/asio_error.hpp>
#include <pollux/event.hpp>
#include <pollux/message.hpp>
#include <pollux/options.hpp>

namespace pollux {

/// What `async_receive` hands over.
using Received = std::variant<Message, Event>;
/// What `async_receive_burst` does: one message or more, or an event.
using ReceivedBurst = std::variant<std::span<const Message>, Event>;

namespace detail {

using Executor = boost::asio::any_io_executor;
using SteadyClock = std::chrono::steady_clock;

struct Send {
  Peer peer;
  Bytes bytes;
  SendOptions options;
  /// In place of `bytes`.
  std::optional<Buffer> buffer{};
  std::optional<std::span<const Bytes>> burst{};
};
[[nodiscard]] inline Send send_of(const Peer& peer, Bytes bytes, const SendOptions& options) {
  return {peer, bytes, options};
}
[[nodiscard]] inline Send send_of(const Peer& peer, Buffer buffer, const SendOptions& options) {
  return {peer, {}, options, std::move(buffer)};
}

struct Listen {
  std::size_t most;
};
struct Close {
  Duration timeout;
};

[[nodiscard]] inline SteadyClock::time_point steady_deadline(Duration timeout) noexcept {
  const SteadyClock::time_point now = SteadyClock::now();
  return now + std::min(timeout, SteadyClock::time_point::max() - now);
}

/// A handler that waits for its result, with its type erased.
class Completion {
 public:
  Completion() = default;
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;
  virtual ~Completion() = default;

  /// Deletes this, and then calls the handler. The caller runs on the endpoint's executor.
  virtual void complete(const ReceivedBurst& received) = 0;

  // A chain of operations reuses a few blocks, so a message costs no call to the heap.
  static void* operator new(std::size_t size) {
    Spares& spare = spares();
    if (size <= kBlock && spare.count != 0) return spare.blocks[--spare.count];
    return ::operator new(std::max(size, kBlock));
  }
  static void operator delete(void* block) noexcept {
    Spares& spare = spares();
    if (spare.count == spare.room) return ::operator delete(block);
    spare.blocks[spare.count++] = block;
  }

  boost::system::error_code error;
  /// How many messages of a burst were sent.
  std::size_t taken = 0;
  std::unique_ptr<Completion> next;

 private:
  static constexpr std::size_t kBlock = 256;

  struct Spares {
    ~Spares() {
      // Objects of static duration are destroyed later still, and must not leave blocks here.
      for (room = 0; count != 0;) ::operator delete(blocks[--count]);
    }

    std::array<void*, 8> blocks{};
    std::size_t count = 0;
    std::size_t room = blocks.size();
  };

  static Spares& spares() noexcept {
    thread_local Spares spare;
    return spare;
  }
};

using Pending = std::unique_ptr<Completion>;

/// `Result` is what the handler takes after the error code, if anything.
template <class Handler, class... Result>
class CompletionOf final : public Completion {
 public:
  template <class Given>
  CompletionOf(Given&& handler, const Executor& executor) : handler_{std::forward<Given>(handler)} {
    if constexpr (kHasExecutor) {
      const Own own = boost::asio::get_associated_executor(handler_);
      if constexpr (std::is_same_v<Own, Executor>) {
        if (own == executor) return;
      }
      work_.emplace(boost::asio::prefer(own, Tracked{}));
    }
  }

  void complete([[maybe_unused]] const ReceivedBurst& received) override {
    finish(error, result_as<Result>(received)...);
  }

 private:
  /// Tells a handler that has an executor of its own from one that takes whichever it is offered.
  static constexpr bool kHasExecutor =
      !std::is_same_v<boost::asio::associated_executor_t<Handler, Executor>, Executor> ||
      std::is_same_v<boost::asio::associated_executor_t<Handler>, Executor>;
  using Own = boost::asio::associated_executor_t<Handler>;
  using Tracked = boost::asio::execution::outstanding_work_t::tracked_t;
  using Work = std::decay_t<decltype(boost::asio::prefer(std::declval<Own>(), Tracked{}))>;

  void finish(boost::system::error_code outcome, Result&&... result) {
    Pending self{this};
    if constexpr (kHasExecutor) {
      if (work_) {
        return boost::asio::dispatch(*work_,
                                     [handler = std::move(handler_), outcome, result...]() mutable {
                                       std::move(handler)(outcome, std::move(result)...);
                                     });
      }
    }
    Handler handler = std::move(handler_);
    self.reset();
    std::move(handler)(outcome, std::move(result)...);
  }

  template <class Wanted>
  [[nodiscard]] Wanted result_as(const ReceivedBurst& received) const {
    if constexpr (std::is_same_v<Wanted, std::size_t>) {
      return taken;
    } else if constexpr (std::is_same_v<Wanted, Received>) {
      if (const auto* event = std::get_if<Event>(&received)) return *event;
      const std::span<const Message> messages = std::get<0>(received);
      return messages.empty() ? Received{} : Received{messages.front()};
    } else {
      return received;
    }
  }

  Handler handler_;
  /// The handler's executor, if that is not the endpoint's. It is kept from running out of work.
  std::optional<Work> work_;
};

/// First in, first out.
class Completions {
 public:
  Completions() = default;
  Completions(const Completions&) = delete;
  Completions& operator=(const Completions&) = delete;
  ~Completions() {
    while (!empty()) pop();
  }

  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  void push(Pending completion, boost::system::error_code error) noexcept {
    completion->error = error;
    *end_ = std::move(completion);
    end_ = &(*end_)->next;
  }
  Pending pop() noexcept {
    Pending front = std::move(first_);
    first_ = std::move(front->next);
    if (empty()) end_ = &first_;
    return front;
  }

 private:
  Pending first_;
  Pending* end_ = &first_;
};

}  // namespace detail
}  // namespace pollux
