pollux_idle = executable('pollux-idle', 'main.cpp',
  dependencies: [pollux_engine, cli11, fmt],
  kwargs: unhurried,
)
