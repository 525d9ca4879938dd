unit_sources = files(
  'time_test.cpp',
)

test_programs += executable('unit', unit_sources,
  dependencies: [catch2_main, pollux_internals, rapidcheck, spdlog, test_eal],
  kwargs: test_program,
)
