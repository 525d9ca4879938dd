#include "pmd-glue/devargs.hpp"

#include <rte_ether.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include <pollux/error.hpp>

namespace pollux::pmd {
namespace {

std::string listed(std::initializer_list<std::string_view> words) {
  std::string list;
  for (const std::string_view word : words) list.append(list.empty() ? "" : ", ").append(word);
  return list;
}

}  // namespace

Devargs::Devargs(std::string_view text) {
  std::istringstream parts{std::string{text}};
  std::getline(parts, device_, ',');
  if (device_.empty()) throw UsageError{"--vdev names no device: give one, such as net_memif0"};
  for (std::string part; std::getline(parts, part, ',');) {
    const std::size_t equals = part.find('=');
    settings_.push_back({part.substr(0, equals), std::nullopt});
    if (equals != std::string::npos) settings_.back().value = part.substr(equals + 1);
  }
}

bool Devargs::is(std::string_view driver) const {
  // Some drivers still answer to an older prefix, or to none.
  for (const std::string prefix : {"net_", "eth_", ""}) {
    if (device_.starts_with(prefix + std::string{driver})) return true;
  }
  return false;
}

std::string Devargs::text() const {
  std::string text = device_;
  for (const auto& [key, value] : settings_) text += "," + key + (value ? "=" + *value : "");
  return text;
}

void Devargs::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : settings_) {
    if (!std::ranges::contains(keys, key)) {
      refuse("there is no key '" + key + "': use " + listed(keys));
    }
    if (value.value_or("").empty()) refuse(key + " lacks its value: write " + key + "=VALUE");
  }
}

void Devargs::allow_one_queue(std::string_view key) const {
  if (find(key).value_or("1") == "1") return;
  refuse("Pollux reads one queue, and would miss the others' frames: drop " + std::string{key});
}

std::optional<std::string> Devargs::find(std::string_view key) const {
  const std::vector<std::string> values = find_all(key);
  return values.empty() ? std::nullopt : std::optional{values.back()};
}

std::vector<std::string> Devargs::find_all(std::string_view key) const {
  std::vector<std::string> values;
  for (const Setting& setting : settings_) {
    if (setting.key == key && setting.value) values.push_back(*setting.value);
  }
  return values;
}

std::optional<MacAddress> Devargs::mac() const {
  const std::optional<std::string> text = find("mac");
  if (!text) return std::nullopt;
  rte_ether_addr parsed{};
  if (rte_ether_unformat_addr(text->c_str(), &parsed) != 0 ||
      rte_is_valid_assigned_ether_addr(&parsed) == 0) {
    refuse("mac is '" + *text + "': give a unicast address, like 02:00:00:00:00:01");
  }
  return std::to_array(parsed.addr_bytes);
}

std::string Devargs::choice(std::string_view key,
                            std::initializer_list<std::string_view> choices) const {
  std::string value = find(key).value_or(std::string{*choices.begin()});
  if (!std::ranges::contains(choices, value)) {
    refuse(std::string{key} + " is '" + value + "': give one of " + listed(choices));
  }
  return value;
}

std::size_t Devargs::number(std::string_view key, Range range, std::size_t fallback) const {
  const std::optional<std::string> text = find(key);
  if (!text) return fallback;
  std::size_t value = 0;
  const char* const end = text->data() + text->size();
  const std::from_chars_result read = std::from_chars(text->data(), end, value);
  if (read.ec != std::errc{} || read.ptr != end || value < range.least || value > range.most) {
    refuse(std::string{key} + " is '" + *text + "': give a number from " +
           std::to_string(range.least) + " to " + std::to_string(range.most));
  }
  return value;
}

void Devargs::set(std::string_view key, std::string_view value) {
  erase(key);
  settings_.push_back({std::string{key}, std::string{value}});
}

void Devargs::erase(std::string_view key) {
  std::erase_if(settings_, [&](const Setting& setting) { return setting.key == key; });
}

void Devargs::rename(std::string_view key, std::string_view new_key) {
  for (Setting& setting : settings_) {
    if (setting.key == key) setting.key = new_key;
  }
}

void Devargs::fail(const std::string& cause_and_fix) const {
  throw Error{"--vdev " + device_ + ": " + cause_and_fix};
}

void Devargs::refuse(const std::string& cause_and_fix) const {
  throw UsageError{"--vdev " + device_ + ": " + cause_and_fix};
}

}  // namespace pollux::pmd
