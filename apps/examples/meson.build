echo_server = executable('echo_server', 'echo_server.cpp', dependencies: pollux_engine)
echo_client = executable('echo_client', 'echo_client.cpp', dependencies: pollux_engine)
