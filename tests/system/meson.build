watchdog_peer = executable('watchdog_peer', 'watchdog_peer.cpp',
  dependencies: pollux_engine,
  build_by_default: false,
)

subdir('fabric')
subdir('guest')
subdir('interfaces')
subdir('mlx5')
subdir('mpi')

daemon_client = executable('daemon_client', 'daemon_client.cpp',
  dependencies: pollux,
  build_by_default: false,
)

test_programs += executable('system',
  'namespace.cpp', 'network.cpp', 'process.cpp', 'programs.cpp',
  'interfaces_test.cpp', 'mlx5_test.cpp',
  'bulk_test.cpp', 'delivery_test.cpp', 'failure_test.cpp', 'multicast_test.cpp',
  'engines_test.cpp', 'host_test.cpp', 'network_test.cpp',
  'tools_test.cpp', 'usage_test.cpp',
  'bridge.cpp', 'cast_test.cpp', 'drivers_test.cpp',
  'tshark.cpp', 'capture_test.cpp', 'dissector_test.cpp',
  'guest/guest.cpp', 'pci_test.cpp', 'hardware_test.cpp',
  'daemon.cpp', 'rogue.cpp',
  'daemon_end_test.cpp', 'daemon_rogue_test.cpp', 'daemon_start_test.cpp', 'daemon_use_test.cpp',
  'mpi_test.cpp',
  cpp_args: [
    '-DDAEMON_CLIENT="@0@"'.format(daemon_client.full_path()),
    '-DBOOT_GUEST="@0@"'.format(meson.current_source_dir() / 'guest/boot'),
    '-DLENDER="@0@"'.format(lender.full_path()),
    '-DHARDWARE="@0@"'.format(meson.current_source_dir() / 'hardware'),
    '-DSANITIZERS="@0@"'.format(get_option('b_sanitize')),
    '-DSAMPLE_CONFIG="@0@"'.format(meson.project_source_root() / 'config/polluxd.toml'),
    '-DDISSECTOR="@0@"'.format(meson.project_source_root() / 'config/pollux.lua'),
    '-DPOLLUX_PERF="@0@"'.format(pollux_perf.full_path()),
    '-DPOLLUX_TOOL="@0@"'.format(pollux_tool.full_path()),
    '-DPOLLUX_IDLE="@0@"'.format(pollux_idle.full_path()),
    '-DECHO_SERVER="@0@"'.format(echo_server.full_path()),
    '-DECHO_CLIENT="@0@"'.format(echo_client.full_path()),
    '-DASIO_ECHO_SERVER="@0@"'.format(asio_echo_server.full_path()),
    '-DC_ECHO_CLIENT="@0@"'.format(c_echo_client.full_path()),
    '-DPOLLUXD="@0@"'.format(polluxd.full_path()),
    '-DINTERFACE_TESTS="@0@"'.format(interface_tests.full_path()),
    '-DFABRIC_TESTS="@0@"'.format(fabric_tests.full_path()),
    '-DMLX5_TESTS="@0@"'.format(mlx5_tests.full_path()),
    '-DMPI_SOURCES="@0@"'.format(meson.current_source_dir() / 'mpi'),
    '-DKV_SERVER="@0@"'.format(kv_server.full_path()),
    '-DKV_CLIENT="@0@"'.format(kv_client.full_path()),
    '-DPUBLISHER="@0@"'.format(publisher.full_path()),
    '-DSUBSCRIBER="@0@"'.format(subscriber.full_path()),
    '-DWATCHDOG_PEER="@0@"'.format(watchdog_peer.full_path()),
    '-DPERF_COMPARE="@0@"'.format(meson.project_source_root() / 'perf/compare'),
    '-DBUILD_DIRECTORY="@0@"'.format(meson.project_build_root()),
  ],
  link_depends: [
    pollux_perf, pollux_floor, echo_server, echo_client, kv_server, kv_client, watchdog_peer,
    asio_echo_server, c_echo_client, fabric_tests, interface_tests, mlx5_tests, polluxd,
    publisher, subscriber, lender,
    pollux_tool, pollux_idle, daemon_client, provider, mpi_programs,
  ],
  dependencies: [catch2_main, pollux_static, fmt, json],
  kwargs: test_program,
)
