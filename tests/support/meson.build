test_eal = declare_dependency(
  link_with: static_library('test-eal', 'eal.cpp',
    dependencies: pollux_internals,
    build_by_default: false,
  ),
  dependencies: pollux_internals,
)
