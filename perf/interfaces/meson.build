executable('interfaces', 'asio_streams.cpp', 'c_streams.c', 'cpp_streams.cpp', 'main.cpp',
  dependencies: [pollux_engine, asio_coroutines, fmt],
)
