#include "pmd-glue/eal.hpp"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_memory.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cstring>
#include <utility>

#include <pollux/error.hpp>

#include "base/descriptor.hpp"
#include "pmd-glue/eal_arguments.hpp"
#include "pmd-glue/eal_log.hpp"
#include "pmd-glue/interrupt_thread.hpp"

namespace pollux::pmd {
namespace {

std::atomic<bool> used{false};

[[noreturn]] void refuse_second_start() {
  throw Error{"DPDK starts only once in a process: launch one node, and open more endpoints on it"};
}

/// Reserves them the way `--in-memory` will, which also finds any limit on this user.
bool can_map_hugepages(std::size_t bytes) {
  const Descriptor file{memfd_create("pollux-probe", MFD_HUGETLB | MFD_CLOEXEC)};
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return false;
  const auto whole_pages = RTE_ALIGN_CEIL(bytes, static_cast<std::size_t>(status.st_blksize));
  void* memory = mmap(nullptr, whole_pages, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  return memory != MAP_FAILED && munmap(memory, whole_pages) == 0;
}

/// The EAL aborts on a processor that exists but is barred, as in a container.
void check_cpus(const EalArguments& arguments, const Cpus& unpinned) {
  Cpus all;
  std::memset(&all, 0xff, sizeof all);
  move_this_thread(all);
  const Cpus usable = this_thread_cpus();
  move_this_thread(unpinned);
  for (const unsigned cpu : arguments.listed_cpus()) {
    if (CPU_ISSET(cpu, &usable)) continue;
    throw UsageError{"the EAL's -l names lcore " + std::to_string(cpu) +
                     ", which this process cannot use: choose among those that 'taskset -cp $$' "
                     "lists, or drop -l"};
  }
}

[[noreturn]] void explain_failure(int error) {
  const std::string logged = take_logged_errors();
  const std::string cause = logged.empty() ? rte_strerror(error) : logged;
  if (error == EINVAL || error == ENODEV) {
    throw UsageError{"the EAL refuses its arguments (" + cause +
                     "): correct those before '--', and put Pollux's own after it"};
  }
  if (error == ENOMEM || error == EACCES) {
    throw Error{"the EAL cannot get its memory (" + cause +
                "): reserve hugepages with sysctl vm.nr_hugepages=256, change -m, or give no "
                "memory arguments"};
  }
  throw Error{"the EAL cannot start (" + cause + "): add --log-level debug to see more"};
}

void clean_up() noexcept {
  park_interrupt_thread();
  rte_eal_cleanup();
}

void initialise(const EalArguments& arguments, const Cpus& unpinned) {
  std::vector<std::string> words = arguments.words();
  words.insert(words.begin(), "pollux");
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  capture_log(arguments.has_any({"--log-level"}));
  const SignalBlock for_its_threads;
  const ConsoleCapture console;
  const int argc = static_cast<int>(words.size());
  const int last_taken = rte_eal_init(argc, argv.data());
  if (last_taken == argc - 1) return;

  const int error = rte_errno;
  move_this_thread(unpinned);
  if (last_taken < 0) explain_failure(error);
  clean_up();
  throw UsageError{std::string{"the EAL does not expect '"} +
                   argv[static_cast<std::size_t>(last_taken) + 1] +
                   "': put the program's own arguments after '--'"};
}

}  // namespace

Eal::Eal(std::vector<std::string> arguments) {
  EalArguments completed{std::move(arguments)};
  completed.check();
  check_cpus(completed, unpinned_);
  completed.add_defaults(can_map_hugepages(completed.memory_bytes().value_or(kDefaultMemoryBytes)));
  if (used.exchange(true)) refuse_second_start();
  initialise(completed, unpinned_);

  on_hugepages_ = rte_eal_has_hugepages() != 0;
  if (completed.has_any({"-m", "--socket-mem"})) memory_bytes_ = rte_eal_get_physmem_size();

  has_chosen_lcores_ = completed.has_any({"-l", "-c", "--lcores"});
  if (has_chosen_lcores_) main_lcore_ = this_thread_cpus();
  move_this_thread(main_lcore_);
  unsigned lcore = 0;
  RTE_LCORE_FOREACH_WORKER(lcore) {
    worker_lcores_.push_back(has_chosen_lcores_ ? rte_lcore_cpuset(lcore) : unpinned_);
  }
}

Eal::~Eal() { clean_up(); }

void Eal::check_unused() {
  if (used) refuse_second_start();
}

}  // namespace pollux::pmd
