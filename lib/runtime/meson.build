runtime_sources = files(
  'checked_settings.cpp',
  'engine_driver.cpp',
  'launch.cpp',
  'launched_host.cpp',
  'poller.cpp',
  'sleeper.cpp',
  'turn_lock.cpp',
  'watchdog.cpp',
)
