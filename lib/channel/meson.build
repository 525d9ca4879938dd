channel_sources = files()
