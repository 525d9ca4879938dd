catch2 = declare_dependency(
  compile_args: '-DCATCH_CONFIG_FAST_COMPILE',
  dependencies: dependency('catch2', include_type: 'system'),
)
rapidcheck = cpp.find_library('rapidcheck')

catch2_main = declare_dependency(
  link_whole: static_library('catch2-main', 'support/main.cpp',
    include_directories: internal_includes,
    dependencies: catch2,
    override_options: ['optimization=0', 'b_sanitize=none'],
    build_by_default: false,
  ),
  include_directories: internal_includes,
  dependencies: catch2,
)

# What every test program has in common. Tests take longer to compile than to run.
test_program = {
  'cpp_pch': '../support/pch/catch.hpp',
  'override_options': ['optimization=0', 'unity_size=4'],
  'build_by_default': false,
}

# Apart, because it replaces malloc and so cannot share a unit with the usual declarations.
allocations = static_library('allocations', 'support/allocations.cpp',
  include_directories: internal_includes,
  build_by_default: false,
)

test_programs = []
subdir('unit')
subdir('system')
subdir('sim')
subdir('fuzz')
alias_target('test-programs', test_programs)
