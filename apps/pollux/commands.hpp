#pragma once

#include <CLI/App.hpp>

#include <functional>

#include <pollux/node.hpp>

namespace pollux::tool {

/// Gives the process its node. A command calls it once, after checking all that it can without.
using GetNode = std::function<Node()>;

/// Each adds a subcommand that runs as its callback, and throws if it fails.
void add_cast(CLI::App& app, const GetNode& get_node);

}  // namespace pollux::tool
