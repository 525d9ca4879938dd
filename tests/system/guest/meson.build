lender = executable('lender', 'lender.cpp',
  dependencies: pollux_engine,
  build_by_default: false,
)
