docgen = executable(
  'docgen',
  'main.c',
  'manual_and_completions.c',
  'fields_and_schema.c',
  include_directories: src,
  c_args: [strict, '-DTHEME_NAMES="@0@"'.format(' '.join(theme_names))],
  link_with: cli,
  dependencies: jansson,
)

custom_target(
  'manual',
  input: '../../docs/rdmatop.1.in',
  output: 'rdmatop.1',
  command: [docgen, 'manual', '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)

foreach shell, place : {
  'bash': ['rdmatop', 'bash-completion/completions'],
  'zsh': ['_rdmatop', 'zsh/site-functions'],
  'fish': ['rdmatop.fish', 'fish/vendor_completions.d'],
}
  custom_target(
    shell + '-completion',
    output: place[0],
    command: [docgen, shell],
    capture: true,
    install: true,
    install_dir: get_option('datadir') / place[1],
  )
endforeach
