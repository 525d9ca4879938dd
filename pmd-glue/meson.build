interrupt_thread_sources = files('interrupt_thread.cpp')

pmd_glue_sources = interrupt_thread_sources + files(
  'af_packet.cpp',
  'devargs.cpp',
  'dma_mapping.cpp',
  'eal.cpp',
  'eal_arguments.cpp',
  'eal_log.cpp',
  'log.cpp',
  'memif.cpp',
  'memif_relay.cpp',
  'memif_socket.cpp',
  'packet.cpp',
  'platform.cpp',
  'pool.cpp',
  'port.cpp',
  'queue_pair.cpp',
  'receive_interrupt.cpp',
  'telemetry.cpp',
  'threads.cpp',
)
