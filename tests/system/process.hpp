#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/pinned.hpp"

namespace pollux::test {

using Command = std::vector<std::string>;

/// Adds the words of `text`, which are split at spaces.
[[nodiscard]] Command operator+(Command command, std::string_view text);

/// How a process ended.
struct Ending {
  /// As a shell reports it: 128 and the signal's number, if one ended it.
  int status = 0;
  std::string output;
  std::string errors;
};

/// A child process, which is killed when this is dropped or the test program dies.
///
/// Each wait is long enough for a sanitizer's build on a busy machine, and then throws.
class Process : Pinned {
 public:
  explicit Process(Command command);
  ~Process();

  [[nodiscard]] pid_t id() const noexcept { return id_; }

  void type(std::string_view text) const;
  void signal(int number) const;
  /// Sends SIGSTOP, and waits until every thread has stopped.
  void freeze() const;

  [[nodiscard]] std::string output() const;
  [[nodiscard]] std::string errors() const;
  /// User and system time, over all threads.
  [[nodiscard]] std::chrono::nanoseconds cpu_time() const;

  /// Waits until stdout or stderr holds `text`.
  void await(std::string_view text);
  /// The same for a shell pattern, which may match anywhere.
  void await_match(const std::string& pattern);
  /// Asks `condition` every few milliseconds.
  void wait_until(const std::string& what, const std::function<bool()>& condition);
  /// Closes stdin and waits for the end.
  Ending finish();

 private:
  class Descriptor : Pinned {
   public:
    explicit Descriptor(int number = -1) noexcept : number_{number} {}
    ~Descriptor() { reset(); }
    void reset(int number = -1) noexcept;
    [[nodiscard]] int get() const noexcept { return number_; }

   private:
    int number_;
  };

  [[nodiscard]] bool has_ended();

  Command command_;
  Descriptor input_;
  Descriptor output_;
  Descriptor errors_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

[[nodiscard]] inline Ending run(Command command) { return Process{std::move(command)}.finish(); }

}  // namespace pollux::test
