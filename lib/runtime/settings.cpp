#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <map>

#include <pollux/error.hpp>
#include <pollux/settings.hpp>

#include "runtime/checked_settings.hpp"

namespace pollux {
namespace {

template <class Value>
void add_choice(CLI::App& app, const std::string& flag, Value& value,
                const std::map<std::string, Value>& choices, const std::string& description) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto choose = [&value, flag, choices, names](const std::string& name) {
    if (!choices.contains(name)) throw UsageError{flag + " is '" + name + "': give " + names};
    value = choices.at(name);
  };
  app.add_option_function<std::string>(flag, choose, description)->type_name(names);
}

/// CLI11 would read 010 as eight.
std::string without_leading_zeros(std::string number) {
  while (number.size() > 1 && number.front() == '0') number.erase(0, 1);
  return number;
}

void add_flags(CLI::App& app, Settings& settings) {
  app.set_help_flag();  // The program's, like all else that is unknown here.
  app.allow_extras();
  app.option_defaults()->group("Pollux options")->take_last();

  app.add_option("--socket", settings.socket,
                 "The daemon's socket (default: $POLLUX_SOCKET, or /run/pollux/polluxd.sock)")
      ->type_name("PATH");
  app.add_option("--interface", settings.interface,
                 "One for each address, in place of the EAL's ports: eth1, or a PCI address")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--address", settings.address, "One for each port, in order: 192.0.2.1/24")
      ->type_name("IP/PREFIX")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--gateway", settings.gateway, "The next hop to other networks")
      ->type_name("IP")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--vlan", settings.vlan, "The VLAN to send and receive in (default: none)")
      ->transform(without_leading_zeros)
      ->type_name("ID");
  add_choice(app, "--encapsulation", settings.encapsulation,
             {{"udp", Encapsulation::udp}, {"ethernet", Encapsulation::ethernet}},
             "What carries frames within the network (default: udp)");
  add_choice(app, "--offload", settings.offload,
             {{"auto", Offload::automatic}, {"off", Offload::off}},
             "Whether the NIC does the checksums, if it offers to (default: auto)");
  add_choice(app, "--progress", settings.progress,
             {{"dedicated", Progress::dedicated}, {"inline", Progress::inlined}},
             "Who polls (default: dedicated, given two lcores or more)");
  add_choice(app, "--idle", settings.idle, {{"adaptive", Idle::adaptive}, {"spin", Idle::spin}},
             "Whether polling sleeps after 100 ms without work (default: adaptive)");
  app.add_option("--mtu", settings.mtu, "The largest IP packet (default: 1500)")
      ->transform(without_leading_zeros)
      ->type_name("BYTES");
  const auto set_timeout = [&settings](double seconds) {
    runtime::check_peer_timeout(seconds);
    settings.peer_timeout = std::chrono::round<Duration>(std::chrono::duration<double>{seconds});
  };
  app.add_option_function<double>("--peer-timeout", set_timeout,
                                  "Silence after which a peer is dead (default: 2)")
      ->type_name("SECONDS");
  app.add_option("--mbufs", settings.mbufs, "Each port's pool (default: fitted to the memory)")
      ->transform(without_leading_zeros)
      ->type_name("N");

  const auto add_fault = [&app](const std::string& verb, double& fraction) {
    app.add_option("--" + verb, fraction, "The fraction of sent frames to " + verb + " on purpose")
        ->type_name("P");
  };
  add_fault("drop", settings.drop);
  add_fault("duplicate", settings.duplicate);
  add_fault("reorder", settings.reorder);
  add_fault("corrupt", settings.corrupt);
}

}  // namespace

Settings Settings::parse(int argc, const char* const* argv) {
  std::vector<std::string> words;
  if (argc > 1) words.assign(argv + 1, argv + argc);
  Settings settings;
  if (const auto divider = std::ranges::find(words, "--"); divider != words.end()) {
    settings.eal.assign(words.begin(), divider);
    words.erase(words.begin(), divider + 1);
  }

  CLI::App app;
  add_flags(app, settings);
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw UsageError{std::string{error.what()} + ": see --help for what it takes"};
  }
  settings.arguments = app.remaining();
  runtime::check_values(settings);
  return settings;
}

std::string Settings::help() {
  Settings unused;
  CLI::App app;
  add_flags(app, unused);
  return CLI::Formatter{}.make_groups(&app, CLI::AppFormatMode::Normal);
}

}  // namespace pollux
