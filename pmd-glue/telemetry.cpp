#include "pmd-glue/telemetry.hpp"

#include <rte_telemetry.h>
#include <rte_version.h>

#include <cerrno>
#include <mutex>
#include <utility>

namespace pollux::pmd {
namespace {

#if RTE_VERSION >= RTE_VERSION_NUM(23, 3, 0, 0)
constexpr auto kAddNumber = rte_tel_data_add_dict_uint;
#else
constexpr auto kAddNumber = rte_tel_data_add_dict_u64;
#endif

// A command has no argument of ours, and cannot be withdrawn.
std::mutex publishing;
const Telemetry::Engines* published = nullptr;

int list_engines(const char* /*command*/, const char* /*parameter*/, rte_tel_data* answer) {
  const std::scoped_lock lock{publishing};
  if (published == nullptr) return -ENODEV;
  rte_tel_data_start_array(answer, RTE_TEL_STRING_VAL);
  for (const auto& engine : *published) rte_tel_data_add_array_string(answer, engine.first.c_str());
  return 0;
}

int list_counters(const char* /*command*/, const char* address, rte_tel_data* answer) {
  const std::scoped_lock lock{publishing};
  if (published == nullptr) return -ENODEV;
  if (address != nullptr && !published->contains(address)) return -EINVAL;
  Counters sum;
  for (const auto& [name, read] : *published) {
    if (address == nullptr || name == address) sum += read();
  }
  rte_tel_data_start_dict(answer);
  for (const CounterLabel& label : counter_labels()) {
    kAddNumber(answer, std::string{label.name}.c_str(), sum[label.counter]);
  }
  return 0;
}

}  // namespace

Telemetry::Telemetry(Engines engines) : engines_{std::move(engines)} {
  {
    const std::scoped_lock lock{publishing};
    published = &engines_;
  }
  rte_telemetry_register_cmd("/pollux/engines", list_engines, "Returns each engine's address");
  rte_telemetry_register_cmd("/pollux/counters", list_counters,
                             "Returns counters. Parameters: an address, or none for the sum");
}

Telemetry::~Telemetry() {
  const std::scoped_lock lock{publishing};
  published = nullptr;
}

}  // namespace pollux::pmd
