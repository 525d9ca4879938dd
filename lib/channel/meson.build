channel_sources = files('arena.cpp')
