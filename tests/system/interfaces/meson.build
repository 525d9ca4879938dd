interface_tests = executable('interfaces',
  'asio_test.cpp', 'c_test.cpp', 'waking_test.cpp', '../../support/allocations.cpp',
  dependencies: [catch2_main, pollux_engine, asio_coroutines],
  override_options: ['optimization=0', 'unity=off'],
  build_by_default: false,
)
