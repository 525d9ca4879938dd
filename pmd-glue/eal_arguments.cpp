#include "pmd-glue/eal_arguments.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <sstream>

#include <pollux/error.hpp>

#include "pmd-glue/devargs.hpp"

namespace pollux::pmd {
namespace {

bool is_long(std::string_view option) { return option.starts_with("--"); }

/// A short option may have its value attached, and a long one may be cut short.
bool spells(std::string_view word, std::string_view option) {
  if (!is_long(option)) return word.starts_with(option);
  const std::string_view name = word.substr(0, word.find('='));
  return name.size() > 2 && option.starts_with(name);
}

std::optional<std::string> attached_value(const std::string& word) {
  if (!is_long(word)) return word.size() > 2 ? std::optional{word.substr(2)} : std::nullopt;
  const std::size_t equals = word.find('=');
  return equals == std::string::npos ? std::nullopt : std::optional{word.substr(equals + 1)};
}

}  // namespace

bool EalArguments::has_any(std::initializer_list<std::string_view> options) const {
  return std::ranges::find_first_of(words_, options, spells) != words_.end();
}

std::vector<std::string> EalArguments::values(std::string_view option) const {
  return EalArguments{*this}.take(option);
}

std::vector<std::string> EalArguments::take(std::string_view option) {
  std::vector<std::string> values;
  std::vector<std::string> others;
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if (!spells(words_[i], option)) {
      others.push_back(words_[i]);
    } else if (const std::optional<std::string> value = attached_value(words_[i])) {
      values.push_back(*value);
    } else if (i + 1 < words_.size()) {
      values.push_back(words_[++i]);
    } else {
      throw UsageError{"the EAL's " + std::string{option} + " lacks its value: give one after it"};
    }
  }
  words_ = std::move(others);
  return values;
}

void EalArguments::add(std::initializer_list<std::string_view> words) {
  words_.insert(words_.end(), words.begin(), words.end());
}

std::optional<std::size_t> EalArguments::memory_bytes() const {
  const std::vector<std::string> given = values("-m");
  if (given.empty()) return std::nullopt;
  const std::string& text = given.back();
  std::uint32_t mebibytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mebibytes);
  if (error != std::errc{} || end != text.data() + text.size() || mebibytes == 0) {
    throw UsageError{"the EAL's -m is '" + text + "': give a number of MiB, as in -m 256"};
  }
  return std::size_t{mebibytes} << 20U;
}

std::vector<unsigned> EalArguments::listed_cpus() const {
  std::vector<unsigned> cpus;
  for (const std::string& list : values("-l")) {
    std::istringstream text{list};
    char before = ',';
    for (std::uint16_t cpu = 0; text >> cpu; text >> before) {
      while (before == '-' && cpus.back() + 1 < cpu) cpus.push_back(cpus.back() + 1);
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

void EalArguments::check() const {
  if (has_any({"-h", "-vh", "--help"})) {
    throw UsageError{"--help is among the EAL's arguments: put it after '--', or give it alone"};
  }
  if (std::ranges::contains(values("--log-level"), "help")) {
    throw UsageError{"the EAL's --log-level is 'help': give a level, as in --log-level debug"};
  }
  if (has_any({"--no-huge"}) && has_any({"--in-memory"})) {
    throw UsageError{"the EAL cannot combine --no-huge with --in-memory: drop one of them"};
  }
  if (std::ranges::contains(values("--proc-type"), "secondary")) {
    throw UsageError{"Pollux cannot be a DPDK secondary process: drop --proc-type"};
  }
}

void EalArguments::add_defaults(bool hugepages_available) {
  // Whatever is missing goes first, so that an option that lacks its value cannot swallow it.
  EalArguments defaults{{}};
  const bool wants_files = has_any({"--huge-dir", "--huge-unlink", "--legacy-mem", "--proc-type"});
  const bool wants_hugepages =
      has_any({"--in-memory", "--socket-mem", "--socket-limit", "--huge-dir", "--huge-unlink",
               "--single-file-segments", "--match-allocations", "--huge-worker-stack"});

  if (has_any({"--no-huge"}) || !(wants_hugepages || hugepages_available)) {
    if (!has_any({"--no-huge"})) defaults.add({"--no-huge"});
    if (!has_any({"--proc-type"})) defaults.add({"--no-shconf"});
    if (!has_any({"-m"})) defaults.add({"-m", std::to_string(kDefaultMemoryBytes >> 20U)});
  } else {
    if (!wants_files) defaults.add({"--in-memory"});
    // It can share eight files with its other end, and each hugepage would be one.
    const auto is_virtio = [](const std::string& text) { return Devargs{text}.is("virtio_user"); };
    if (std::ranges::any_of(values("--vdev"), is_virtio)) defaults.add({"--single-file-segments"});
  }
  // Its socket is one more file for processes to collide on.
  if (!has_any({"--telemetry"})) defaults.add({"--no-telemetry"});
  words_.insert(words_.begin(), defaults.words_.begin(), defaults.words_.end());
}

}  // namespace pollux::pmd
