echo_server = executable('echo_server', 'echo_server.cpp', dependencies: pollux_engine)
echo_client = executable('echo_client', 'echo_client.cpp', dependencies: pollux_engine)
kv_server = executable('kv_server', 'kv_server.cpp', dependencies: pollux_engine)
kv_client = executable('kv_client', 'kv_client.cpp', dependencies: pollux_engine)
publisher = executable('publisher', 'publisher.cpp', dependencies: pollux_engine)
subscriber = executable('subscriber', 'subscriber.cpp', dependencies: pollux_engine)
asio_echo_server = executable('asio_echo_server', 'asio_echo_server.cpp',
  dependencies: [pollux_engine, asio_coroutines],
)
# The C header promises to need no more than C11.
c_echo_client = executable('c_echo_client', 'c_echo_client.c',
  c_args: '-std=c11',
  dependencies: pollux_engine,
)
