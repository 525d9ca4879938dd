if cpp.has_argument('-fsanitize=fuzzer-no-link')
  # What frames reach is compiled again, so that nothing else pays for tracing coverage.
  traced_core = static_library('traced-core', net_sources, transport_sources, bulk_sources,
    multicast_sources, engine_sources,
    cpp_args: '-fsanitize=fuzzer-no-link',
    dependencies: pollux_internals,
    build_by_default: false,
  )
  foreach fuzzer : ['frames_fuzzer', 'groups_fuzzer']
    executable(fuzzer, fuzzer + '.cpp',
      link_args: '-fsanitize=fuzzer',
      link_whole: traced_core,
      dependencies: simulator,
      build_by_default: false,
    )
  endforeach
endif
