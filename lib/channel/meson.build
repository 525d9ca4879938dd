channel_sources = files('arena.cpp', 'calls.cpp', 'survey_file.cpp')
