net_sources = files('arp.cpp', 'checksum.cpp', 'faulty_link.cpp', 'interface.cpp')
