subdir('random')

sim_sources = files(
  'allocation_test.cpp',
  'bulk_test.cpp',
  'congestion_test.cpp',
  'endings_test.cpp',
  'engines_test.cpp',
  'grants_test.cpp',
  'group_faults_test.cpp',
  'groups_test.cpp',
  'liveness_test.cpp',
  'messages_test.cpp',
  'messenger_test.cpp',
  'model_test.cpp',
  'modes_test.cpp',
  'network_test.cpp',
  'overload_test.cpp',
  'rally_test.cpp',
  'remote_memory_test.cpp',
  'story.cpp',
  'wave_test.cpp',
  'wire_test.cpp',
)

messenger = static_library('messenger', messenger_sources,
  dependencies: [pollux_headers, libfabric],
  override_options: ['optimization=1'],
  build_by_default: false,
)

test_programs += executable('sim', sim_sources,
  link_whole: allocations,
  link_with: messenger,
  dependencies: [catch2_main, experiments, random_trials, simulator],
  kwargs: test_program + {
    'cpp_pch': 'pch/sim.hpp',
    'override_options': ['optimization=1', 'unity_size=4'],
  },
)
