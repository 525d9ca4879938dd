#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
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

namespace detail {

using Executor = boost::asio::any_io_executor;
using SteadyClock = std::chrono::steady_clock;

struct Send {
  Peer peer;
  Bytes bytes;
  SendOptions options;
  std::optional<Buffer> buffer{};
};
struct Listen {};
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
  virtual void complete(const Received& received) = 0;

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

template <class Handler, bool Receives>
class CompletionOf final : public Completion {
 public:
  CompletionOf(Handler handler, const Executor& executor) : handler_{std::move(handler)} {
    if constexpr (kHasExecutor) {
      const Own own = boost::asio::get_associated_executor(handler_);
      if constexpr (std::is_same_v<Own, Executor>) {
        if (own == executor) return;
      }
      work_.emplace(boost::asio::prefer(own, boost::asio::execution::outstanding_work.tracked));
    }
  }

  void complete(const Received& received) override {
    Pending self{this};
    Handler handler = std::move(handler_);
    const boost::system::error_code result = error;
    if constexpr (kHasExecutor) {
      if (work_) {
        return boost::asio::dispatch(*work_,
                                     [handler = std::move(handler), result, received]() mutable {
                                       call(handler, result, received);
                                     });
      }
    }
    self.reset();
    call(handler, result, received);
  }

 private:
  /// Tells a handler that has an executor of its own from one that takes whichever it is offered.
  static constexpr bool kHasExecutor =
      !std::is_same_v<boost::asio::associated_executor_t<Handler, Executor>, Executor> ||
      std::is_same_v<boost::asio::associated_executor_t<Handler>, Executor>;
  using Own = boost::asio::associated_executor_t<Handler>;
  using Work = std::decay_t<decltype(boost::asio::prefer(
      std::declval<Own>(), boost::asio::execution::outstanding_work.tracked))>;

  static void call(Handler& handler, const boost::system::error_code& result,
                   const Received& received) {
    if constexpr (Receives) {
      std::move(handler)(result, received);
    } else {
      std::move(handler)(result);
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
