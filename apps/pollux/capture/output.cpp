#include "capture/output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <thread>
#include <utility>

#include <pollux/error.hpp>

#include "cast/file.hpp"
#include "console.hpp"
#include "interrupt.hpp"

namespace pollux::capture {
namespace {

using cast::check_call;

constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;
/// After an interrupt, a reader that takes nothing for this long is given up.
constexpr int kReaderPatienceMs = 1000;

Descriptor open_for_writing(const std::string& path) {
  if (path == kStandardOutput) {
    Descriptor copy{::dup(STDOUT_FILENO)};
    check_call(copy.get(), "write", path);
    return copy;
  }
  std::error_code missing;
  const bool is_fifo = std::filesystem::is_fifo(path, missing);
  for (;; std::this_thread::sleep_for(tool::kInterruptDelay)) {
    tool::throw_if_interrupted();
    Descriptor file{
        ::open(path.c_str(), O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, kPrivate)};
    if (!file && is_fifo && errno == ENXIO) continue;
    check_call(file.get(), "create", path);
    return file;
  }
}

}  // namespace

Output::Output(std::string path) : path_{std::move(path)}, file_{open_for_writing(path_)} {
  struct stat status{};
  check_call(::fstat(file_.get(), &status), "examine", path_);
  is_regular_ = S_ISREG(status.st_mode);
  if (!is_regular_ || path_ == kStandardOutput) return;
  if (status.st_uid != ::geteuid()) {
    throw Error{fmt::format("{} belongs to another user, who could read it: name a new file",
                            tool::quote(path_))};
  }
  check_call(::fchmod(file_.get(), kPrivate), "protect", path_);
  check_call(::ftruncate(file_.get(), 0), "empty", path_);
}

void Output::await_room() const {
  pollfd room{file_.get(), POLLOUT, 0};
  while (true) {
    const bool is_last_try = tool::is_interrupted();
    if (::poll(&room, 1, kReaderPatienceMs) > 0) return;
    if (is_last_try) throw Error{"the reader takes nothing, so the last frames are cut off"};
  }
}

bool Output::write(Bytes bytes) const {
  while (!bytes.empty()) {
    if (!is_regular_) await_room();
    // A pipe with any room takes `PIPE_BUF` without blocking.
    const std::size_t part = std::min<std::size_t>(bytes.size(), is_regular_ ? SIZE_MAX : PIPE_BUF);
    const ssize_t count = ::write(file_.get(), bytes.data(), part);
    if (count < 0 && errno == EAGAIN) continue;
    if (count < 0 && errno == EPIPE) return false;
    check_call(count, "write", path_);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace pollux::capture
