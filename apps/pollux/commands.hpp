#pragma once

#include <CLI/App.hpp>

#include <functional>
#include <string>

#include <pollux/node.hpp>

namespace pollux::tool {

/// Gives the process its node. A command calls it once, after checking all that it can without.
using GetNode = std::function<Node()>;

/// Each adds a subcommand that runs as its callback, and throws if it fails.
void add_capture(CLI::App& app, const Settings& settings);
void add_cast(CLI::App& app, const GetNode& get_node);
void add_doctor(CLI::App& app, const Settings& settings);
void add_ping(CLI::App& app, const GetNode& get_node);
void add_stat(CLI::App& app, const GetNode& get_node);

/// Adds an option that takes from `least` seconds to a day.
void add_seconds(CLI::App& command, const std::string& flag, Duration& value, double least,
                 const std::string& help);

}  // namespace pollux::tool
