multicast_sources = files(
  'barrier.cpp',
  'courier.cpp',
  'groups.cpp',
  'member.cpp',
  'membership.cpp',
  'owner.cpp',
  'stream.cpp',
)
