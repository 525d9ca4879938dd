#include "tests/sim/model/scheduler.hpp"

#include <algorithm>

namespace pollux::sim {

bool Scheduler::step(Instant deadline) {
  if (agenda_.empty() || agenda_.begin()->first > deadline) {
    now_ = std::max(now_, deadline);
    return false;
  }
  const auto [when, alarm] = *agenda_.begin();
  now_ = when;
  alarm->cancel();
  alarm->action_();
  return true;
}

void* Scheduler::CountingHeap::do_allocate(std::size_t bytes, std::size_t alignment) {
  ++allocations;
  return std::pmr::new_delete_resource()->allocate(bytes, alignment);
}

void Scheduler::CountingHeap::do_deallocate(void* memory, std::size_t bytes,
                                            std::size_t alignment) {
  std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
}

void Alarm::set(Instant when) {
  cancel();
  if (when != kNever) entry_ = scheduler_.agenda_.emplace(std::max(when, scheduler_.now()), this);
}

void Alarm::set_no_later_than(Instant when) {
  if (!entry_ || when < (*entry_)->first) set(when);
}

void Alarm::cancel() noexcept {
  if (entry_) scheduler_.agenda_.erase(*entry_);
  entry_.reset();
}

}  // namespace pollux::sim
