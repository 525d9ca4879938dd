echo_server = executable('echo_server', 'echo_server.cpp', dependencies: pollux_engine)
echo_client = executable('echo_client', 'echo_client.cpp', dependencies: pollux_engine)
kv_server = executable('kv_server', 'kv_server.cpp', dependencies: pollux_engine)
kv_client = executable('kv_client', 'kv_client.cpp', dependencies: pollux_engine)
