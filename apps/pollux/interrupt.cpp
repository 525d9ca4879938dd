#include "interrupt.hpp"

#include <atomic>
#include <csignal>

#include <pollux/error.hpp>

namespace pollux::tool {
namespace {

std::atomic<bool>& interrupted() noexcept {
  static constinit std::atomic<bool> raised{false};
  return raised;
}

void note_interrupt(int /*signal*/) { interrupted() = true; }

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, note_interrupt));
  // Under nohup it stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN)
    static_cast<void>(std::signal(SIGHUP, note_interrupt));
  // The write fails instead.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

bool is_interrupted() noexcept { return interrupted(); }

void throw_if_interrupted() {
  if (interrupted()) throw Error{"interrupted"};
}

}  // namespace pollux::tool
