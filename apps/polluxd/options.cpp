#include "options.hpp"

#include <fmt/format.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <vector>

#include <pollux/error.hpp>
#include <pollux/node.hpp>

#include "base/socket_path.hpp"
#include "config_file.hpp"
#include "values.hpp"

namespace pollux::polluxd {
namespace {

using service::Quota;
using Words = std::vector<std::string>;

template <class Field, class Read>
void add_setting(CLI::App& app, const std::string& flag, const char* kind, Field& field, Read read,
                 const std::string& description) {
  const auto set = [flag, &field, read](const std::string& text) { field = read(flag, text); };
  app.add_option_function<std::string>(flag, set, description)->type_name(kind)->take_last();
}

void add_quota_flags(CLI::App& app, Quota& quota) {
  const auto with_default = [](const char* text, auto value) {
    return fmt::format("{} (default: {})", text, value);
  };
  const Quota usual;
  app.option_defaults()->group("Quotas, for each user");
  add_setting(app, "--clients", "N", quota.clients, read_count,
              with_default("Attached nodes", usual.clients));
  add_setting(app, "--endpoints", "N", quota.endpoints, read_count,
              with_default("Endpoints, senders and group members", usual.endpoints));
  add_setting(
      app, "--memory", "BYTES", quota.memory, read_bytes,
      with_default("Buffers, rings and budgets", fmt::format("{}GiB", usual.memory >> 30U)));
  add_setting(app, "--first-port", "PORT", quota.first_port, read_port,
              with_default("The lowest port", usual.first_port));
  add_setting(app, "--last-port", "PORT", quota.last_port, read_port,
              with_default("The highest port", usual.last_port));
}

/// Those that the file may have too.
void add_daemon_flags(CLI::App& app, Options& options) {
  add_setting(app, "--socket-group", "GROUP", options.socket_group, read_group,
              "Whose members may attach (default: the daemon's own)");
  add_setting(app, "--drain-timeout", "SECONDS", options.drain_timeout, read_seconds,
              "How long SIGTERM waits for sends to end (default: 5)");
  add_quota_flags(app, options.policy.others);
}

/// Returns the words that `app` does not know.
Words apply_flags(CLI::App& app, Words words) {
  app.set_help_flag();
  app.allow_extras();
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw UsageError{std::string{error.what()} + ": see --help for what it takes"};
  }
  return app.remaining();
}

/// Leaves the unknown flags in `settings.arguments`.
Options options_from(const Words& flags) {
  std::vector<const char*> argv{"polluxd", "--"};
  for (const std::string& word : flags) argv.push_back(word.c_str());
  Options options{.settings = Settings::parse(static_cast<int>(argv.size()), argv.data())};
  CLI::App app;
  add_daemon_flags(app, options);
  options.settings.arguments = apply_flags(app, options.settings.arguments);
  return options;
}

Words flags_of(const Entry& entry) {
  Words flags;
  for (const std::string& value : entry.values)
    flags.insert(flags.end(), {"--" + entry.key, value});
  return flags;
}

/// The file's settings as flags, but for those that `given` has. Each is tried alone first, so that
/// a complaint can name its line.
Words flags_of(const ConfigFile& file, const Words& given) {
  Words flags;
  for (const Entry& entry : file.entries) {
    if (entry.key == "eal") continue;
    const Words own = flags_of(entry);
    check_at(entry.place, [&] {
      if (!options_from(own).settings.arguments.empty())
        throw UsageError{"there is no key '" + entry.key + "': use a name from polluxd --help"};
    });
    const auto is_its_flag = [flag = "--" + entry.key](const std::string& word) {
      return word.substr(0, word.find('=')) == flag;
    };
    if (std::ranges::none_of(given, is_its_flag)) flags.insert(flags.end(), own.begin(), own.end());
  }
  return flags;
}

void check_ports(const Quota& quota) {
  if (quota.first_port <= quota.last_port) return;
  throw UsageError{
      fmt::format("first-port {} is above last-port {}: lower the one or raise the other",
                  quota.first_port, quota.last_port)};
}

/// What a user's table leaves out is as for everyone.
void add_user(service::Policy& policy, const UserTable& table) {
  Quota quota = policy.others;
  for (const Entry& entry : table.entries) {
    CLI::App app;
    add_quota_flags(app, quota);
    check_at(entry.place, [&] {
      if (apply_flags(app, flags_of(entry)).empty()) return;
      throw UsageError{"a user has no key '" + entry.key +
                       "': use clients, endpoints, memory, first-port or last-port, and put "
                       "other settings above the first table"};
    });
  }
  check_at(table.place, [&] {
    check_ports(quota);
    if (!policy.users.emplace(read_user(table.name), quota).second)
      throw UsageError{"user " + table.name + " has a table under another name: merge the two"};
  });
}

void check_nothing_lacks(const Settings& settings) {
  if (settings.eal.empty() && settings.interface.empty()) {
    throw UsageError{
        "there are no EAL arguments and no --interface: name an interface, or give the arguments "
        "first and end them with '--', or as `eal` in the file of --config; '--no-pci --' serves "
        "this host alone"};
  }
  if (settings.address.empty() && !(settings.interface.empty() && settings.gateway.empty())) {
    throw UsageError{
        "an interface or a gateway needs an address: give one, like --address 192.0.2.1/24"};
  }
}

Options combine(const Words& eal, const Words& given, const ConfigFile& file) {
  Words flags = flags_of(file, given);
  flags.insert(flags.end(), given.begin(), given.end());
  Options options = options_from(flags);
  Settings& settings = options.settings;
  if (!settings.arguments.empty()) {
    throw UsageError{"there is no option '" + settings.arguments.front() +
                     "': see --help, and end EAL arguments with '--'"};
  }
  settings.socket = socket_or_default(settings.socket);
  settings.eal = eal;
  const auto check_everyones_ports = [&] { check_ports(options.policy.others); };
  for (const Entry& entry : file.entries) {
    if (entry.key == "eal" && eal.empty()) settings.eal = entry.values;
    if (entry.key.ends_with("-port")) check_at(entry.place, check_everyones_ports);
  }
  check_everyones_ports();
  for (const UserTable& table : file.users) add_user(options.policy, table);
  check_nothing_lacks(settings);
  return options;
}

std::string describe(const Quota& quota) {
  return fmt::format("{} clients, {} endpoints, {} bytes, ports {} to {}\n", quota.clients,
                     quota.endpoints, quota.memory, quota.first_port, quota.last_port);
}

/// Those that are set.
std::string describe_network(const Settings& settings) {
  std::string text;
  if (!settings.interface.empty())
    text += fmt::format("interface: {}\n", fmt::join(settings.interface, " "));
  if (!settings.gateway.empty())
    text += fmt::format("gateway: {}\n", fmt::join(settings.gateway, " "));
  if (settings.vlan != 0) text += fmt::format("vlan: {}\n", settings.vlan);
  if (settings.mtu != Settings{}.mtu) text += fmt::format("mtu: {}\n", settings.mtu);
  if (settings.encapsulation == Encapsulation::ethernet) text += "encapsulation: ethernet\n";
  if (settings.offload == Offload::off) text += "offload: off\n";
  return text;
}

std::string describe(const Options& options) {
  const Settings& settings = options.settings;
  std::string text =
      fmt::format("eal: {}\naddress: {}\n{}socket: {}\neach user: {}", fmt::join(settings.eal, " "),
                  fmt::join(settings.address, " "), describe_network(settings), settings.socket,
                  describe(options.policy.others));
  for (const auto& [user, quota] : options.policy.users)
    text += fmt::format("user {}: {}", user, describe(quota));
  return text;
}

}  // namespace

Options Options::parse(int argc, const char* const* argv) {
  Words eal;
  Words given;
  if (argc > 1) given.assign(argv + 1, argv + argc);
  if (const auto divider = std::ranges::find(given, "--"); divider != given.end()) {
    eal.assign(given.begin(), divider);
    given.erase(given.begin(), divider + 1);
  }

  CLI::App app{"Shares ports among programs: polluxd EAL-ARGUMENTS -- OPTIONS", "polluxd"};
  app.set_help_flag();
  std::string path;
  const auto* const help = app.add_flag("-h,--help")->description("Print this");
  const auto* const check =
      app.add_flag("--check")->description("Check the settings, sum them up, and exit");
  const auto* const config =
      app.add_option("--config", path, "TOML, with the flags' names and `eal` as its keys")
          ->type_name("FILE")
          ->take_last();
  given = apply_flags(app, given);
  if (*help) {
    Options unused;
    add_daemon_flags(app, unused);
    return {.text = app.help() + Settings::help()};
  }
  Options options = combine(eal, given, *config ? ConfigFile::read(path) : ConfigFile{});
  if (*check) options.text = describe(options);
  return options;
}

}  // namespace pollux::polluxd
