fabric_tests = executable('fabric', 'fabric_test.cpp', '../process.cpp',
  cpp_args: [
    '-DPOLLUXD="@0@"'.format(polluxd.full_path()),
    '-DPROVIDER_FOLDER="@0@"'.format(meson.project_build_root() / 'lib/fabric'),
  ],
  link_depends: [polluxd, provider],
  dependencies: [catch2_main, pollux, libfabric, threads],
  override_options: ['optimization=0'],
  build_by_default: false,
)
