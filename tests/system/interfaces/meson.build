interface_tests = executable('interfaces',
  'asio_test.cpp', 'c_test.cpp', 'waking_test.cpp', '../process.cpp',
  cpp_args: '-DPOLLUXD="@0@"'.format(polluxd.full_path()),
  link_depends: polluxd,
  link_whole: allocations,
  dependencies: [catch2_main, pollux_engine, asio_coroutines],
  override_options: ['optimization=0'],
  build_by_default: false,
)
