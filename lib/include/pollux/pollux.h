/// The C API. Each call is the C++ call of the same name, with the same rules for threads and
/// lifetimes. A set-up call that fails returns NULL, false or -1, and `pollux_error` says why.
#pragma once

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pollux_node pollux_node;
typedef struct pollux_endpoint pollux_endpoint;
typedef struct pollux_sender pollux_sender;
typedef struct pollux_region pollux_region;
typedef struct pollux_group pollux_group;

/// In nanoseconds.
typedef int64_t pollux_duration;
#define POLLUX_MILLISECOND INT64_C(1000000)
#define POLLUX_SECOND INT64_C(1000000000)
#define POLLUX_FOREVER INT64_MAX
#define POLLUX_CLOSE_TIMEOUT (10 * POLLUX_SECOND)
#define POLLUX_MAX_SLICES 16

typedef uint8_t pollux_status;
enum {
  POLLUX_OK,
  POLLUX_WOULD_BLOCK,
  POLLUX_MUST_POLL,
  POLLUX_TIMED_OUT,
  POLLUX_TOO_LARGE,
  POLLUX_PEER_FAILED,
  POLLUX_INVALID_PEER,
  POLLUX_INVALID_BUFFER,
  POLLUX_NO_MEMORY,
  POLLUX_CLOSED,
  POLLUX_NOT_SENT,
  POLLUX_OUTCOME_UNKNOWN
};

typedef uint8_t pollux_cause;
enum {
  POLLUX_CAUSE_NONE,
  POLLUX_CAUSE_NO_HOST,
  POLLUX_CAUSE_NO_PORT,
  POLLUX_CAUSE_PEER_SILENT,
  POLLUX_CAUSE_PEER_CLOSED,
  POLLUX_CAUSE_PEER_RESTARTED,
  POLLUX_CAUSE_FLOW_DROPPED,
  POLLUX_CAUSE_FRAMES_LOST,
  POLLUX_CAUSE_TOO_LARGE,
  POLLUX_CAUSE_EARLIER_FAILURE,
  POLLUX_CAUSE_CLOSED,
  POLLUX_CAUSE_TOO_MANY_PEERS,
  POLLUX_CAUSE_WRONG_KEY,
  POLLUX_CAUSE_OUT_OF_RANGE,
  POLLUX_CAUSE_MISALIGNED,
  POLLUX_CAUSE_NO_RIGHT,
  POLLUX_CAUSE_REGION_CLOSED,
  POLLUX_CAUSE_NO_OWNER,
  POLLUX_CAUSE_NO_GROUP,
  POLLUX_CAUSE_GROUP_FULL,
  POLLUX_CAUSE_LEFT,
  POLLUX_CAUSE_TOO_SLOW,
  POLLUX_CAUSE_CUT_OFF,
  POLLUX_CAUSE_OWNER_LEFT,
  POLLUX_CAUSE_OWNER_LOST,
  POLLUX_CAUSE_DAEMON_LOST
};

typedef uint8_t pollux_event_kind;
enum {
  POLLUX_EVENT_COMPLETED,
  POLLUX_EVENT_FAILED,
  POLLUX_EVENT_WRITABLE,
  POLLUX_EVENT_PEER_RESET,
  POLLUX_EVENT_PEER_DEAD,
  POLLUX_EVENT_WRITTEN,
  POLLUX_EVENT_DETACHED,
  POLLUX_EVENT_JOINED,
  POLLUX_EVENT_LEFT,
  POLLUX_EVENT_SLOW,
  POLLUX_EVENT_GAP,
  POLLUX_EVENT_ENDED
};

typedef uint8_t pollux_mode;
enum {
  POLLUX_MODE_ORDERED,
  POLLUX_MODE_UNORDERED,
  POLLUX_MODE_AT_LEAST_ONCE,
  POLLUX_MODE_UNRELIABLE
};

typedef uint8_t pollux_receive;
enum { POLLUX_RECEIVE_PLACED, POLLUX_RECEIVE_SCATTERED };

/// Combined with `|`.
typedef uint8_t pollux_rights;
enum {
  POLLUX_RIGHTS_NONE = 0,
  POLLUX_RIGHTS_READ = 1,
  POLLUX_RIGHTS_WRITE = 2,
  POLLUX_RIGHTS_ATOMIC = 4
};

typedef uint8_t pollux_order;
enum { POLLUX_ORDER_SENDER, POLLUX_ORDER_TOTAL };

typedef uint8_t pollux_slow;
enum { POLLUX_SLOW_WAIT, POLLUX_SLOW_EVICT, POLLUX_SLOW_SKIP };

/// In the host's byte order: 192.0.2.1 is 0xc0000201.
typedef struct pollux_address {
  uint32_t host;
  uint16_t port;
} pollux_address;

typedef struct pollux_peer {
  pollux_address address;
  /// 0 for whichever endpoint has the address.
  uint32_t incarnation;
} pollux_peer;

typedef struct pollux_bytes {
  const void* data;
  size_t size;
} pollux_bytes;

/// Lent until the handler returns or the next receive call.
typedef struct pollux_message {
  /// Not aligned. NULL if the message is scattered: see `pollux_message_bytes`.
  const void* data;
  size_t size;
  pollux_peer peer;
  void* internal;
} pollux_message;

typedef struct pollux_event {
  pollux_event_kind kind;
  pollux_status status;
  pollux_cause cause;
  pollux_peer peer;
  uint64_t tag;
  uint64_t value;
  uint64_t key;
  uint64_t offset;
  uint64_t size;
} pollux_event;

/// A handle that the caller stores, so that making one does not use the heap. All zeros is an empty
/// one. It may be moved by assignment, after which only the copy is used.
typedef struct pollux_buffer {
  void* internal[5];
} pollux_buffer;

/// Only `pollux_region_slice` makes one.
typedef struct pollux_slice {
  uint64_t key;
  size_t offset;
  void* data;
  size_t size;
} pollux_slice;

typedef struct pollux_remote {
  pollux_peer peer;
  uint64_t key;
  uint64_t offset;
} pollux_remote;

// Start each of these from its defaults, below. A call that takes one takes NULL for the defaults.

typedef struct pollux_endpoint_options {
  uint16_t port;
  uint32_t address;
  pollux_mode mode;
  size_t receive_budget;
  size_t send_budget;
  size_t max_message;
  pollux_receive receive;
  size_t max_scattered;
  pollux_duration watchdog;
} pollux_endpoint_options;

typedef struct pollux_send_options {
  pollux_duration timeout;
  uint64_t tag;
  bool notify;
  bool confirm;
  bool notice;
} pollux_send_options;

typedef struct pollux_group_settings {
  size_t fanout;
  pollux_order order;
  pollux_slow slow;
  pollux_duration slow_after;
  size_t max_members;
  size_t max_message;
  size_t window;
} pollux_group_settings;

typedef struct pollux_member_options {
  uint32_t address;
  pollux_duration timeout;
  bool own_messages;
  size_t receive_budget;
  size_t send_budget;
  pollux_duration watchdog;
} pollux_member_options;

pollux_endpoint_options pollux_endpoint_defaults(void);
pollux_send_options pollux_send_defaults(void);
pollux_group_settings pollux_group_defaults(void);
pollux_member_options pollux_member_defaults(void);

// Handlers may send. They must return: no longjmp, and no exception.
typedef void pollux_on_message(void* context, const pollux_message* message);
typedef void pollux_on_group_message(void* context, const pollux_message* message, uint64_t number);
typedef void pollux_on_event(void* context, const pollux_event* event);
typedef void pollux_on_piece(void* context, pollux_bytes piece);

// Errors and names

/// Why this thread's last failed set-up call failed, in one line. Valid until its next one.
const char* pollux_error(void);
/// Whether that could not have been right on any machine.
bool pollux_error_is_usage(void);

const char* pollux_status_name(pollux_status status);
const char* pollux_cause_name(pollux_cause cause);
const char* pollux_cause_describe(pollux_cause cause);
/// As `snprintf`: these write at most `size` bytes, and return the whole text's length.
size_t pollux_event_format(const pollux_event* event, char* text, size_t size);
size_t pollux_address_format(pollux_address address, char* text, size_t size);
bool pollux_address_parse(const char* text, uint16_t default_port, pollux_address* address);

// Nodes

/// These two need `libpollux-engine`.
pollux_node* pollux_node_launch(int argc, char* const* argv);
pollux_node* pollux_node_start(int argc, char* const* argv);
/// NULL means `POLLUX_SOCKET`, or else the default.
pollux_node* pollux_node_attach(const char* socket);
/// Its endpoints and groups go on working. Every `free` takes NULL.
void pollux_node_free(pollux_node* node);

/// NULL after the last.
const char* pollux_node_argument(const pollux_node* node, size_t index);
/// These fill at most `capacity` elements, and return how many there are: 0 on failure.
size_t pollux_node_addresses(const pollux_node* node, uint32_t* hosts, size_t capacity);
size_t pollux_node_counters(const pollux_node* node, uint64_t* values, size_t capacity);
/// NULL after the last.
const char* pollux_counter_name(size_t index);
const char* pollux_counter_meaning(size_t index);

// Endpoints

pollux_endpoint* pollux_open(pollux_node* node, const pollux_endpoint_options* options);
pollux_status pollux_close(pollux_endpoint* endpoint, pollux_duration timeout);
/// Goes on receiving while it drains. Neither handler may be NULL.
pollux_status pollux_close_receiving(pollux_endpoint* endpoint, pollux_on_message* on_message,
                                     pollux_on_event* on_event, void* context,
                                     pollux_duration timeout);
/// Closes it first, if need be.
void pollux_endpoint_free(pollux_endpoint* endpoint);

pollux_address pollux_endpoint_address(const pollux_endpoint* endpoint);
size_t pollux_frame_capacity(const pollux_endpoint* endpoint);
bool pollux_endpoint_peer(const pollux_endpoint* endpoint, const char* address,
                          uint16_t default_port, pollux_peer* peer);
pollux_status pollux_watch(pollux_endpoint* endpoint, const pollux_peer* peer);
pollux_status pollux_unwatch(pollux_endpoint* endpoint, const pollux_peer* peer);

/// `on_event` may be NULL, in these and in `pollux_group_poll`.
size_t pollux_poll(pollux_endpoint* endpoint, pollux_on_message* on_message,
                   pollux_on_event* on_event, void* context);
size_t pollux_receive_burst(pollux_endpoint* endpoint, pollux_message* messages, size_t capacity,
                            pollux_on_event* on_event, void* context);
/// Empties `buffer` if it returns `POLLUX_OK`, as every call that takes a buffer does.
pollux_status pollux_post(pollux_endpoint* endpoint, pollux_buffer* buffer);

pollux_status pollux_wait(pollux_endpoint* endpoint, pollux_duration timeout);
int pollux_fd(pollux_endpoint* endpoint);
/// 1 if the caller may sleep, 0 if there is something to poll first, -1 on failure.
int pollux_arm(pollux_endpoint* endpoint);

// Messages and buffers

/// Copies a scattered message together.
pollux_bytes pollux_message_bytes(const pollux_message* message);
void pollux_message_for_each_piece(const pollux_message* message, pollux_on_piece* visit,
                                   void* context);
/// These overwrite `buffer` without freeing it, and leave it empty on failure.
bool pollux_message_keep(const pollux_message* message, pollux_buffer* buffer);
bool pollux_allocate(pollux_sender* sender, size_t size, pollux_buffer* buffer);

void* pollux_buffer_data(const pollux_buffer* buffer);
size_t pollux_buffer_size(const pollux_buffer* buffer);
size_t pollux_buffer_capacity(const pollux_buffer* buffer);
void pollux_buffer_resize(pollux_buffer* buffer, size_t size);
/// Leaves it empty.
void pollux_buffer_free(pollux_buffer* buffer);

// Sending

/// The endpoint's own, which lasts as long as it does and is not freed.
pollux_sender* pollux_endpoint_sender(pollux_endpoint* endpoint);
/// One for another thread.
pollux_sender* pollux_sender_new(pollux_endpoint* endpoint);
void pollux_sender_free(pollux_sender* sender);

pollux_status pollux_try_send(pollux_sender* sender, const pollux_peer* peer, const void* data,
                              size_t size, const pollux_send_options* options);
pollux_status pollux_send(pollux_sender* sender, const pollux_peer* peer, const void* data,
                          size_t size, const pollux_send_options* options);
pollux_status pollux_try_send_pieces(pollux_sender* sender, const pollux_peer* peer,
                                     const pollux_bytes* pieces, size_t count,
                                     const pollux_send_options* options);
pollux_status pollux_send_pieces(pollux_sender* sender, const pollux_peer* peer,
                                 const pollux_bytes* pieces, size_t count,
                                 const pollux_send_options* options);
pollux_status pollux_try_send_buffer(pollux_sender* sender, const pollux_peer* peer,
                                     pollux_buffer* buffer, const pollux_send_options* options);
pollux_status pollux_send_buffer(pollux_sender* sender, const pollux_peer* peer,
                                 pollux_buffer* buffer, const pollux_send_options* options);
pollux_status pollux_try_send_slices(pollux_sender* sender, const pollux_peer* peer,
                                     pollux_bytes header, const pollux_slice* slices, size_t count,
                                     const pollux_send_options* options);
pollux_status pollux_send_slices(pollux_sender* sender, const pollux_peer* peer,
                                 pollux_bytes header, const pollux_slice* slices, size_t count,
                                 const pollux_send_options* options);
size_t pollux_send_burst(pollux_sender* sender, const pollux_peer* peer,
                         const pollux_bytes* messages, size_t count);
void pollux_flush(pollux_sender* sender);

// Regions and remote memory

pollux_region* pollux_region_of_memory(pollux_endpoint* endpoint, void* memory, size_t size,
                                       pollux_rights rights);
/// Takes the buffer, also if it fails.
pollux_region* pollux_region_of_buffer(pollux_endpoint* endpoint, pollux_buffer* buffer,
                                       pollux_rights rights);
/// Closes it.
void pollux_region_free(pollux_region* region);
uint64_t pollux_region_key(const pollux_region* region);
void* pollux_region_data(const pollux_region* region);
size_t pollux_region_size(const pollux_region* region);
bool pollux_region_slice(const pollux_region* region, size_t offset, size_t size,
                         pollux_slice* slice);

pollux_status pollux_try_put(pollux_sender* sender, const pollux_remote* to, const void* data,
                             size_t size, const pollux_send_options* options);
pollux_status pollux_put(pollux_sender* sender, const pollux_remote* to, const void* data,
                         size_t size, const pollux_send_options* options);
pollux_status pollux_try_put_slice(pollux_sender* sender, const pollux_remote* to,
                                   const pollux_slice* from, const pollux_send_options* options);
pollux_status pollux_put_slice(pollux_sender* sender, const pollux_remote* to,
                               const pollux_slice* from, const pollux_send_options* options);
pollux_status pollux_try_get(pollux_sender* sender, const pollux_remote* from,
                             const pollux_slice* to, const pollux_send_options* options);
pollux_status pollux_get(pollux_sender* sender, const pollux_remote* from, const pollux_slice* to,
                         const pollux_send_options* options);
pollux_status pollux_try_fetch_add(pollux_sender* sender, const pollux_remote* at, uint64_t addend,
                                   const pollux_send_options* options);
pollux_status pollux_fetch_add(pollux_sender* sender, const pollux_remote* at, uint64_t addend,
                               const pollux_send_options* options);

// Groups

pollux_group* pollux_group_create(pollux_node* node, const char* name,
                                  const pollux_group_settings* settings,
                                  const pollux_member_options* options);
pollux_group* pollux_group_join(pollux_node* node, const char* name, const char* owner,
                                const pollux_member_options* options);
pollux_group* pollux_group_start_join(pollux_node* node, const char* name, const char* owner,
                                      const pollux_member_options* options);
pollux_status pollux_group_leave(pollux_group* group, pollux_duration timeout);
/// Leaves first, if need be.
void pollux_group_free(pollux_group* group);

pollux_peer pollux_group_self(const pollux_group* group);
/// As `pollux_node_addresses`.
size_t pollux_group_members(const pollux_group* group, pollux_peer* members, size_t capacity);
size_t pollux_group_frame_capacity(const pollux_group* group);

pollux_status pollux_group_try_send(pollux_group* group, const void* data, size_t size,
                                    const pollux_send_options* options);
pollux_status pollux_group_send(pollux_group* group, const void* data, size_t size,
                                const pollux_send_options* options);
pollux_status pollux_group_try_send_buffer(pollux_group* group, pollux_buffer* buffer,
                                           const pollux_send_options* options);
pollux_status pollux_group_send_buffer(pollux_group* group, pollux_buffer* buffer,
                                       const pollux_send_options* options);
size_t pollux_group_send_burst(pollux_group* group, const pollux_bytes* messages, size_t count);
void pollux_group_flush(pollux_group* group);
bool pollux_group_allocate(pollux_group* group, size_t size, pollux_buffer* buffer);

size_t pollux_group_poll(pollux_group* group, pollux_on_group_message* on_message,
                         pollux_on_event* on_event, void* context);
pollux_status pollux_group_wait(pollux_group* group, pollux_duration timeout);
int pollux_group_fd(pollux_group* group);
int pollux_group_arm(pollux_group* group);
pollux_status pollux_group_barrier(pollux_group* group, pollux_duration timeout);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)
