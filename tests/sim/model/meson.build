simulator = declare_dependency(
  link_with: static_library('simulator',
    files(
      'faults.cpp',
      'frame.cpp',
      'host.cpp',
      'line.cpp',
      'network.cpp',
      'nic.cpp',
      'process.cpp',
      'scheduler.cpp',
      'world.cpp',
    ),
    dependencies: [pollux_internals, test_eal],
    build_by_default: false,
  ),
  dependencies: [pollux_internals, test_eal],
)
