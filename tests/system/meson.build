test_programs += executable('system',
  'network.cpp', 'process.cpp', 'programs.cpp',
  'delivery_test.cpp', 'failure_test.cpp', 'usage_test.cpp',
  cpp_args: [
    '-DPOLLUX_PERF="@0@"'.format(pollux_perf.full_path()),
    '-DECHO_SERVER="@0@"'.format(echo_server.full_path()),
    '-DECHO_CLIENT="@0@"'.format(echo_client.full_path()),
    '-DPERF_COMPARE="@0@"'.format(meson.project_source_root() / 'perf/compare'),
    '-DBUILD_DIRECTORY="@0@"'.format(meson.project_build_root()),
  ],
  link_depends: [pollux_perf, pollux_floor, echo_server, echo_client],
  dependencies: [catch2_main, json],
  kwargs: test_program,
)
