net_sources = files('arp.cpp', 'checksum.cpp', 'faulty_link.cpp', 'icmp.cpp', 'interface.cpp', 'raw_ethernet.cpp', 'vlan.cpp')
