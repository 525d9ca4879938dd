#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <pollux/error.hpp>

#include "base/shell_word.hpp"
#include "base/socket_path.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "doctor/findings.hpp"

namespace pollux::tool {
namespace {

using doctor::Finding;
using doctor::Verdict;

/// A daemon is optional, unless its socket was named or is there.
Finding about_silent_daemon(const std::string& socket, bool named) {
  const std::string path = shell_word(socket);
  const int error = ::faccessat(AT_FDCWD, socket.c_str(), W_OK, AT_EACCESS) == 0 ? 0 : errno;
  if (error == EACCES) {
    return {
        Verdict::problem, "polluxd", "this user may not attach at " + path,
        "sudo usermod -aG \"$(sudo stat -c %G -- " + path + ")\" \"$USER\"  # then log in again"};
  }
  const std::string start =
      named ? "polluxd --no-pci -- --socket " + path : "sudo systemctl restart polluxd";
  if (error == 0) return {Verdict::problem, "polluxd", "does not answer at " + path, start};
  return {named ? Verdict::problem : Verdict::advice, "polluxd",
          "not running at " + path + ", so each program needs a port of its own", start};
}

Finding about_daemon(const Settings& settings) {
  const std::string socket = socket_or_default(settings.socket);
  try {
    std::string text = "answers at " + shell_word(socket) + " for";
    for (const Survey& engine : Node::start(settings).survey()) {
      const std::string address = " " + to_string(engine.address);
      if (!text.ends_with(address)) text += address;
    }
    return {Verdict::ok, "polluxd", text};
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    Finding finding = about_silent_daemon(socket, socket != kDefaultSocket);
    // It may have answered with a refusal, such as for its version or a quota.
    if (finding.text.starts_with("does not")) finding.text += ": " + quote(error.what());
    return finding;
  }
}

}  // namespace

void add_doctor(CLI::App& app, const Settings& settings) {
  CLI::App& command =
      *app.add_subcommand("doctor", "Check this host, and say what to fix; changes nothing");
  command.callback([&settings] {
    if (!settings.eal.empty() || !settings.interface.empty())
      throw UsageError{"doctor launches no engine: drop the EAL arguments and --interface"};
    const Finding daemon = about_daemon(settings);
    std::vector<Finding> findings =
        doctor::examine(pmd::host::Machine::here(), daemon.verdict == Verdict::ok);
    findings.push_back(daemon);
    print(doctor::as_report(findings));
    const auto problems = std::ranges::count(findings, Verdict::problem, &Finding::verdict);
    if (problems > 0) {
      throw Error{"found " + count_of(static_cast<std::size_t>(problems), "problem") +
                  ": each has its command below it"};
    }
  });
}

}  // namespace pollux::tool
