#pragma once

#include <stdexcept>

namespace pollux {

/// Thrown by set-up calls. The text is one line that names the cause and the fix.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option, address or argument that cannot be right on any machine. Programs exit 2 on it.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace pollux
