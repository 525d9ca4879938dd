unit_sources = files(
  'cast_test.cpp',
  'channel_test.cpp',
  'congestion_test.cpp',
  'eal_arguments_test.cpp',
  'faulty_link_test.cpp',
  'interface_test.cpp',

'net_test.cpp',
  'packet_test.cpp',
  'perf_ledger_test.cpp',
  'port_test.cpp',
  'receive_interrupt_test.cpp',
  'protection_test.cpp',
  'recorder_test.cpp',
  'settings_test.cpp',
  'sleeper_test.cpp',
  'stat_test.cpp',
  'time_test.cpp',
  'transport_test.cpp',
  'tree_test.cpp',
  'turn_lock_test.cpp',
)

test_programs += executable('unit', unit_sources, perf_ledger_sources,
  dependencies: [cast_parts, catch2_main, pollux_internals, rapidcheck, service, spdlog, stat_views, test_eal],
  kwargs: test_program,
)
