if cpp.has_argument('-fsanitize=fuzzer-no-link')
  # What frames reach is compiled again, so that only this program pays for tracing coverage.
  executable('frames_fuzzer', 'frames_fuzzer.cpp', net_sources, transport_sources, engine_sources,
    cpp_args: '-fsanitize=fuzzer',
    link_args: '-fsanitize=fuzzer',
    # Keeps these copies apart from the library's.
    gnu_symbol_visibility: 'hidden',
    dependencies: simulator,
    build_by_default: false,
  )
endif
