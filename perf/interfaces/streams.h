// One stream of small messages between two endpoints of one thread, written for each interface.
// Each sends `count` messages, kBatch at a time, and returns the sum of the first bytes
// that arrived.
#pragma once

#include <pollux/pollux.h>

constexpr size_t kBatch = 128;
constexpr size_t kMessageSize = 32;

#ifdef __cplusplus
extern "C" {
#endif

size_t c_single(pollux_endpoint* from, pollux_endpoint* to, size_t count);
size_t c_polled(pollux_endpoint* from, pollux_endpoint* to, size_t count);
size_t c_bursts(pollux_endpoint* from, pollux_endpoint* to, size_t count);

#ifdef __cplusplus
}
#endif
