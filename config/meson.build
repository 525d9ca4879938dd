install_data('pollux.lua', 'polluxd.toml', install_dir: get_option('datadir') / 'pollux')
install_data('polluxd.service', install_dir: 'lib/systemd/system')
install_subdir('../docs', install_dir: get_option('datadir') / 'doc/pollux', strip_directory: true)

# Made from --help, so that each option is written once.
help2man = find_program('help2man')
foreach page : [
  [pollux_tool, [], 'tools for a Pollux network'],
  [pollux_tool, ['capture'], 'save the frames of polluxd'],
  [pollux_tool, ['cast', 'receive'], 'receive a file or folder by multicast'],
  [pollux_tool, ['cast', 'send'], 'send a file or folder to many hosts'],
  [pollux_tool, ['doctor'], 'check a host for Pollux'],
  [pollux_tool, ['ping'], 'time round trips to a Pollux engine'],
  [pollux_tool, ['stat'], 'show what polluxd is doing'],
  [polluxd, [], 'share DPDK ports among programs'],
  [pollux_perf, [], 'measure and verify Pollux'],
  [pollux_floor, [], 'measure raw frames on a DPDK port'],
]
  custom_target(
    output: '-'.join([page[0].name()] + page[1]) + '.1',
    input: 'manual.h2m',
    command: [
      help2man, '--no-info', '--include=@INPUT@', '--output=@OUTPUT@', '--name=' + page[2],
      '--version-string=' + meson.project_version(),
      '--help-option=' + ' '.join(page[1] + ['--help']), page[0],
    ],
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endforeach
