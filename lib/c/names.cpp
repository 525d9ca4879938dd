// Errors, names and defaults.

#include "c/guard.hpp"

// C linkage makes these the functions that the header declares.
namespace pollux::c {
namespace {

/// It keeps the text alive without a copy, since the error may be that memory has run out.
thread_local std::exception_ptr last_error;
thread_local const char* error_text = "";
thread_local bool error_is_usage = false;

std::size_t write_text(std::string_view from, char* to, std::size_t size) noexcept {
  if (size != 0) to[from.copy(to, size - 1)] = '\0';
  return from.size();
}

/// The library's names are literals, and so end in a null.
const char* literal(std::string_view name) noexcept {
  return name.empty() ? "unknown" : name.data();
}

}  // namespace

void note_exception() noexcept {
  last_error = std::current_exception();
  const auto note = [](const char* text, bool is_usage) {
    error_text = text;
    error_is_usage = is_usage;
  };
  try {
    throw;
  } catch (const UsageError& error) {
    note(error.what(), true);
  } catch (const std::exception& error) {
    note(error.what(), false);
  } catch (...) {
    note("an unknown error", false);
  }
}

extern "C" {

const char* pollux_error(void) { return error_text; }

bool pollux_error_is_usage(void) { return error_is_usage; }

const char* pollux_status_name(pollux_status status) { return literal(to_string(Status{status})); }

const char* pollux_cause_name(pollux_cause cause) { return literal(to_string(Cause{cause})); }

const char* pollux_cause_describe(pollux_cause cause) { return literal(describe(Cause{cause})); }

const char* pollux_counter_name(size_t index) {
  return index < kCounterCount ? literal(counter_labels()[index].name) : nullptr;
}

const char* pollux_counter_meaning(size_t index) {
  return index < kCounterCount ? literal(counter_labels()[index].meaning) : nullptr;
}

size_t pollux_event_format(const pollux_event* event, char* text, size_t size) {
  return write_text(guarded([&] { return to_string(*twin(event)); }), text, size);
}

size_t pollux_address_format(pollux_address address, char* text, size_t size) {
  return write_text(guarded([&] { return to_string(twin_copy(address)); }), text, size);
}

bool pollux_address_parse(const char* text, uint16_t default_port, pollux_address* address) {
  return guarded([&] {
    *twin(address) = Address::parse(text_of(text), default_port);
    return true;
  });
}

pollux_endpoint_options pollux_endpoint_defaults(void) { return twin_copy(EndpointOptions{}); }

pollux_send_options pollux_send_defaults(void) { return twin_copy(SendOptions{}); }

pollux_group_settings pollux_group_defaults(void) { return twin_copy(GroupSettings{}); }

pollux_member_options pollux_member_defaults(void) { return twin_copy(MemberOptions{}); }

}  // extern "C"
}  // namespace pollux::c
