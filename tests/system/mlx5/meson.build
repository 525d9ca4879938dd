mlx5_tests = executable('mlx5', 'card.cpp', 'ethdev.cpp', 'port_test.cpp', 'traffic_test.cpp',
  dependencies: [catch2_main, pollux_internals, test_eal],
  # So that ethdev.cpp's functions take the place of DPDK's.
  export_dynamic: true,
  override_options: ['optimization=0'],
  build_by_default: false,
)
