// Prints a server's echo: c_echo_client [EAL-ARGUMENTS -- --address 192.0.2.2/24] 192.0.2.1 TEXT
#include <pollux/pollux.h>
#include <stdio.h>
#include <string.h>

static int fail(const char* why, int exit_status) {
  fprintf(stderr, "c_echo_client: %s\n", why);
  return exit_status;
}

static int fail_set_up(void) { return fail(pollux_error(), pollux_error_is_usage() ? 2 : 1); }

static void print_echo(void* exit_status, const pollux_message* echo) {
  fwrite(echo->data, 1, echo->size, stdout);
  putchar('\n');
  *(int*)exit_status = 0;
}

static void print_failure(void* exit_status, const pollux_event* failure) {
  char text[256];
  pollux_event_format(failure, text, sizeof text);
  *(int*)exit_status = fail(text, 1);
}

static int ask(pollux_endpoint* endpoint, const char* address, const char* text) {
  pollux_peer server;
  if (!pollux_endpoint_peer(endpoint, address, 7000, &server)) return fail_set_up();

  pollux_sender* sender = pollux_endpoint_sender(endpoint);
  pollux_status status = pollux_send(sender, &server, text, strlen(text), NULL);
  if (status == POLLUX_OK) status = pollux_wait(endpoint, 5 * POLLUX_SECOND);
  if (status != POLLUX_OK) return fail(pollux_status_name(status), 1);

  int exit_status = 1;
  pollux_poll(endpoint, print_echo, print_failure, &exit_status);
  return exit_status;
}

static int run(pollux_node* node) {
  const char* text = pollux_node_argument(node, 1);
  if (text == NULL || pollux_node_argument(node, 2) != NULL) {
    return fail("give the server's address and a text", 2);
  }
  pollux_endpoint* endpoint = pollux_open(node, NULL);
  if (endpoint == NULL) return fail_set_up();
  const int exit_status = ask(endpoint, pollux_node_argument(node, 0), text);
  pollux_endpoint_free(endpoint);
  return exit_status;
}

int main(int argc, char** argv) {
  pollux_node* node = pollux_node_start(argc, argv);
  if (node == NULL) return fail_set_up();
  const int exit_status = run(node);
  pollux_node_free(node);
  return exit_status;
}
