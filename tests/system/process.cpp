#include "process.hpp"

#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

namespace pollux::test {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeout = 60s;
constexpr int kCannotExecute = 127;
constexpr int kSignalled = 128;

template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), call};
  return result;
}

std::string contents(int file) {
  std::ostringstream text;
  text << std::ifstream{"/proc/self/fd/" + std::to_string(file)}.rdbuf();
  return text.str();
}

}  // namespace

Command operator+(Command command, std::string_view text) {
  std::istringstream words{std::string{text}};
  for (std::string word; words >> word;) command.push_back(word);
  return command;
}

void Process::Descriptor::reset(int number) noexcept {
  if (number_ >= 0) ::close(number_);
  number_ = number;
}

// Output goes to files, so that a child never blocks on a test that is not reading.
Process::Process(Command command)
    : command_{std::move(command)},
      output_{checked(::memfd_create("stdout", MFD_CLOEXEC), "memfd_create")},
      errors_{checked(::memfd_create("stderr", MFD_CLOEXEC), "memfd_create")} {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  input_.reset(ends[0]);
  const Descriptor childs_input{ends[1]};

  std::vector<char*> argv;
  for (std::string& word : command_) argv.push_back(word.data());
  argv.push_back(nullptr);

  id_ = checked(::fork(), "fork");
  if (id_ != 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(childs_input.get(), STDIN_FILENO);
  ::dup2(output_.get(), STDOUT_FILENO);
  ::dup2(errors_.get(), STDERR_FILENO);
  ::execvp(argv[0], argv.data());
  ::_exit(kCannotExecute);
}

Process::~Process() {
  if (status_) return;
  signal(SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

void Process::type(std::string_view text) const {
  checked(::send(input_.get(), text.data(), text.size(), MSG_NOSIGNAL), "send");
}

void Process::signal(int number) const {
  if (!status_) ::kill(id_, number);
}

void Process::freeze() const {
  signal(SIGSTOP);
  siginfo_t change{};
  checked(::waitid(P_PID, static_cast<id_t>(id_), &change, WSTOPPED | WEXITED | WNOWAIT), "waitid");
}

std::string Process::output() const { return contents(output_.get()); }

std::string Process::errors() const { return contents(errors_.get()); }

std::chrono::nanoseconds Process::cpu_time() const {
  clockid_t clock{};
  if (::clock_getcpuclockid(id_, &clock) != 0) throw std::runtime_error{"the process has gone"};
  timespec time{};
  checked(::clock_gettime(clock, &time), "clock_gettime");
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

bool Process::has_ended() {
  if (int status = 0; !status_ && checked(::waitpid(id_, &status, WNOHANG), "waitpid") != 0) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
  }
  return status_.has_value();
}

void Process::wait_until(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeout;
  for (;; std::this_thread::sleep_for(5ms)) {
    const bool hopeless = has_ended() || std::chrono::steady_clock::now() > deadline;
    if (condition()) return;
    if (hopeless) break;
  }
  std::string story = "waited in vain for " + what + " of";
  for (const std::string& word : command_) story += " " + word;
  throw std::runtime_error{story + "\n" + output() + errors()};
}

void Process::await(std::string_view text) {
  wait_until("'" + std::string{text} + "'", [&] { return (output() + errors()).contains(text); });
}

void Process::await_match(const std::string& pattern) {
  const std::string anywhere = "*" + pattern + "*";
  wait_until("'" + pattern + "'",
             [&] { return ::fnmatch(anywhere.c_str(), (output() + errors()).c_str(), 0) == 0; });
}

Ending Process::finish() {
  input_.reset();
  wait_until("the end", [this] { return has_ended(); });
  return {status_.value(), output(), errors()};
}

}  // namespace pollux::test
