net_sources = files('faulty_link.cpp')
