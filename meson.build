project(
  'rdmatop',
  'c',
  version: '0.2.0',
  license: 'BSD-2-Clause',
  meson_version: '>=0.56',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DRDMATOP_VERSION="@0@"'.format(meson.project_version()), language: 'c')
add_project_arguments('-Wno-unused-parameter', language: 'c')
# On arm64 the compiler would fuse a * b + c, and a recording would then give other figures there than on x86-64.
add_project_arguments('-ffp-contract=off', language: 'c')
strict = cc.get_supported_arguments(
  '-Wshadow',
  '-Wconversion',
  '-Wno-sign-conversion',
  '-Wformat=2',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wundef',
  '-Wvla',
  '-Wwrite-strings',
  '-fstack-protector-strong',
)
# Before version 10, gcc warns about a |= b on narrow types, whatever the values.
if cc.get_id() == 'gcc' and cc.version().version_compare('<10')
  strict += '-Wno-conversion'
endif

threads = dependency('threads')
libm = cc.find_library('m')
libdl = cc.find_library('dl')
mnl = dependency('libmnl')
ibumad = dependency('libibumad')
ibmad = dependency('libibmad')
ibverbs = dependency('libibverbs')
jansson = dependency('jansson')
ncursesw = dependency('ncursesw')

zstd = dependency('libzstd')
zlib = dependency('zlib')
microhttpd = dependency('libmicrohttpd', required: get_option('serve'))
inih = dependency('inih')

# Each layer may use only those before it.
src = include_directories('src')
subdir('src/base')
subdir('src/model')
subdir('src/backend')
subdir('src/sim')
subdir('src/analysis')
subdir('src/export')
subdir('src/capture')
subdir('src/feed')
subdir('src/recording')
subdir('src/remote')
subdir('src/serve')
subdir('src/ui')
subdir('src/report')
subdir('src/cli')

rdmatop = executable(
  'rdmatop',
  'src/cli/main.c',
  include_directories: src,
  c_args: strict,
  link_with: cli,
  install: true,
)
# The portable file comes without a manual page, and may be built for a machine whose programs cannot run here.
if not get_option('portable')
  subdir('src/docgen')
endif

install_subdir('themes', install_dir: get_option('datadir') / 'rdmatop')
install_subdir('contrib', install_dir: get_option('datadir') / 'rdmatop', exclude_directories: 'systemd')
install_subdir('contrib/systemd', install_dir: 'lib/systemd/system', strip_directory: true)

if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
