channel_sources = files('arena.cpp', 'calls.cpp', 'channel.cpp', 'survey_file.cpp')
