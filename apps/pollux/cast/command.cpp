#include <memory>

#include "cast/cast.hpp"
#include "commands.hpp"
#include "interrupt.hpp"

namespace pollux::tool {
namespace {

/// Shorter ones would pass between two reports.
constexpr double kShortestTimeout = 0.1;

void add_shared_options(CLI::App& command, cast::Options& options, const std::string& timeout_use) {
  command.add_option("--group", options.group, "The same name at the sender and every receiver")
      ->type_name("NAME")
      ->required();
  add_seconds(command, "--timeout", options.timeout, kShortestTimeout,
              timeout_use + " (default: 30)");
}

void add_send(CLI::App& parent, const GetNode& get_node) {
  const auto options = std::make_shared<cast::Options>();
  CLI::App& command = *parent.add_subcommand("send", "Send once the receivers have joined");
  command.add_option("PATH", options->path, "A file or a folder")->type_name("")->required();
  command.add_option("--receivers", options->receivers, "How many must get a copy")
      ->type_name("N")
      ->check(CLI::Range(1, static_cast<int>(kMaxMembers) - 1))
      ->required();
  add_shared_options(command, *options, "How long a receiver may take to join, or write nothing");
  command.callback([options, get_node] {
    const cast::Source source{options->path, throw_if_interrupted};
    cast::send(get_node(), source, *options);
  });
}

void add_receive(CLI::App& parent, const GetNode& get_node) {
  const auto options = std::make_shared<cast::Options>();
  CLI::App& command = *parent.add_subcommand("receive", "Receive one cast, and exit");
  command.add_option("--owner", options->owner, "The sender's address")
      ->type_name("ADDRESS")
      ->each([](const std::string& text) { static_cast<void>(parse_ipv4(text)); })
      ->required();
  command.add_option("--into", options->into, "The folder to put the copy in")
      ->type_name("FOLDER")
      ->required();
  add_shared_options(command, *options, "How long to wait for the sender");
  command.callback([options, get_node] {
    cast::Destination destination{options->into};
    cast::receive(get_node(), destination, *options);
  });
}

}  // namespace

void add_cast(CLI::App& app, const GetNode& get_node) {
  CLI::App& command = *app.add_subcommand("cast", "Copy a file or folder to many hosts at once");
  command.require_subcommand(1);
  add_send(command, get_node);
  add_receive(command, get_node);
}

}  // namespace pollux::tool
