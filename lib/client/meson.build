client_sources = files(
  'address.cpp',
  'counters.cpp',
  'endpoint.cpp',
  'endpoint_state.cpp',
  'group.cpp',
  'ledger.cpp',
  'names.cpp',
  'node.cpp',
  'reader.cpp',
  'region.cpp',
  'large_sends.cpp',
  'submitter.cpp',
)
