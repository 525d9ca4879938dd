#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <exception>
#include <iostream>

#include <pollux/error.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "interrupt.hpp"

namespace pollux::tool {
namespace {

void run_command(const Settings& settings) {
  const GetNode get_node = [&settings] { return Node::start(settings); };

  CLI::App app{
      "Tools for a Pollux network: pollux [EAL-ARGUMENTS --] COMMAND OPTIONS\n"
      "Without EAL arguments or --interface it attaches to polluxd.",
      "pollux"};
  app.option_defaults()->take_last();
  app.require_subcommand(1);
  add_capture(app, settings);
  add_cast(app, get_node);
  add_doctor(app, settings);
  add_ping(app, get_node);
  add_stat(app, get_node);

  std::vector<std::string> arguments = settings.arguments;
  std::ranges::reverse(arguments);  // As CLI11 takes them.
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help() << Settings::help();
  } catch (const CLI::ParseError& error) {
    throw UsageError{std::string{error.what()} + " (see --help)"};
  }
}

}  // namespace
}  // namespace pollux::tool

int main(int argc, char** argv) try {
  pollux::tool::catch_interrupts();
  pollux::tool::run_command(pollux::Settings::parse(argc, argv));
  return 0;
} catch (const pollux::UsageError& error) {
  pollux::tool::say(error.what());
  return 2;
} catch (const std::exception& error) {
  pollux::tool::say(error.what());
  return 1;
}
