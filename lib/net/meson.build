net_sources = files('arp.cpp', 'checksum.cpp', 'crew.cpp', 'faulty_link.cpp', 'hand_over.cpp', 'icmp.cpp', 'interface.cpp', 'raw_ethernet.cpp', 'vlan.cpp')
