runtime_sources = files(
  'backoff.cpp',
  'checked_settings.cpp',
  'engine_driver.cpp',
  'launched_host.cpp',
  'poller.cpp',
  'settings.cpp',
  'turn_lock.cpp',
  'watchdog.cpp',
)
