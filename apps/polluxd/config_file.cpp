#include "config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>
#include <utility>

namespace pollux::polluxd {
namespace {

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

[[noreturn]] void refuse_at(const toml::source_region& source, const std::string& complaint) {
  throw UsageError{place_of(source) + ": " + complaint};
}

toml::table parse_toml(const std::string& path) {
  std::string text;
  try {
    std::ifstream file;
    file.exceptions(std::ios::failbit);
    file.open(path, std::ios::binary);
    text.assign(std::istreambuf_iterator{file}, {});
  } catch (const std::ios::failure&) {
    const std::string cause = std::generic_category().message(errno);
    throw UsageError{fmt::format("cannot read {} ({}): give --config a TOML file", path, cause)};
  }
  try {
    return toml::parse(text, path);
  } catch (const toml::parse_error& error) {
    refuse_at(error.source(), fmt::format("{}: write TOML in UTF-8, with text in straight quotes, "
                                          "like socket-group = \"pollux\"",
                                          error.description()));
  }
}

using Item = std::pair<const toml::key*, const toml::node*>;

std::vector<Item> in_order_of_lines(const toml::table& table) {
  std::vector<Item> items;
  for (const auto& [key, node] : table) items.emplace_back(&key, &node);
  std::ranges::sort(items, {}, [](const Item& item) { return item.first->source().begin.line; });
  return items;
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; });
}

std::string name_of(const toml::key& key) {
  if (key.empty() || has_control_character(key))
    refuse_at(key.source(), "this name is empty or has a control character: retype it");
  return std::string{key.str()};
}

std::string word_of(const std::string& key, const toml::node& node) {
  if (const auto* const integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* const real = node.as_floating_point()) return fmt::to_string(real->get());
  const auto* const text = node.as_string();
  if (text == nullptr) refuse_at(node.source(), key + " takes one number or text: give it one");
  if (text->get().empty() || has_control_character(text->get()))
    refuse_at(node.source(), key + " is empty or has a control character: retype or remove it");
  return text->get();
}

Entry entry_of(const toml::key& key, const toml::node& node) {
  Entry entry{.place = place_of(key.source()), .key = name_of(key)};
  if (node.is_table()) {
    refuse_at(key.source(), "there is no table '" + entry.key +
                                "': put settings at the top, and a user's under [user.NAME]");
  }
  // A field's spelling is as good as its flag's.
  std::ranges::replace(entry.key, '_', '-');
  constexpr std::array<std::string_view, 4> kLists{"eal", "interface", "address", "gateway"};
  if (node.is_array() && std::ranges::contains(kLists, entry.key)) {
    for (const toml::node& element : *node.as_array())
      entry.values.push_back(word_of(entry.key, element));
  } else if (entry.key == "eal") {
    refuse_at(key.source(), R"(eal is no list: give its words, like ["-l", "0-1", "--no-pci"])");
  } else {
    entry.values.push_back(word_of(entry.key, node));
  }
  return entry;
}

void add_entry(std::vector<Entry>& entries, const toml::key& key, const toml::node& node) {
  Entry entry = entry_of(key, node);
  if (std::ranges::contains(entries, entry.key, &Entry::key))
    refuse_at(key.source(), entry.key + " is given twice: remove one");
  entries.push_back(std::move(entry));
}

std::vector<Item> items_of_users(const toml::key& key, const toml::node& node) {
  if (!node.is_table())
    refuse_at(key.source(), "this names no user's table: start one with a line like [user.alice]");
  return in_order_of_lines(*node.as_table());
}

}  // namespace

ConfigFile ConfigFile::read(const std::string& path) {
  const toml::table top = parse_toml(path);
  ConfigFile file;
  for (const auto& [key, node] : in_order_of_lines(top)) {
    if (key->str() != "user") {
      add_entry(file.entries, *key, *node);
      continue;
    }
    for (const auto& [name, table] : items_of_users(*key, *node)) {
      UserTable user{.place = place_of(name->source()), .name = name_of(*name)};
      for (const auto& [quota, value] : items_of_users(*name, *table))
        add_entry(user.entries, *quota, *value);
      file.users.push_back(std::move(user));
    }
  }
  return file;
}

}  // namespace pollux::polluxd
