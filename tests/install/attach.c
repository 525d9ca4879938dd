// Needs only the client's packages. Succeeds if a daemon answers at POLLUX_SOCKET.
#include <pollux/pollux.h>
#include <stdio.h>

int main(void) {
  pollux_node* const node = pollux_node_attach(NULL);
  if (node == NULL) {
    (void)fprintf(stderr, "attach: %s\n", pollux_error());
    return 1;
  }
  pollux_node_free(node);
  return 0;
}
