#pragma once

#include <pollux/survey.hpp>

#include "base/descriptor.hpp"

namespace pollux::channel {

/// A survey may be too large for a message, so it travels in a file. These throw `Error`.
[[nodiscard]] Descriptor write_survey(const Survey& survey);
[[nodiscard]] Survey read_survey(const Descriptor& file, std::size_t size);
[[nodiscard]] std::size_t size_of(const Survey& survey) noexcept;

}  // namespace pollux::channel
