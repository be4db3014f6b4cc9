project(
  'fastsda',
  'c',
  version: files('fastsda/VERSION'),
  license: 'BSD-3-Clause',
  meson_version: '>= 1.1',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

if meson.get_compiler('c').get_argument_syntax() == 'msvc'
  add_project_arguments('/volatile:ms', language: 'c')  # see pool/atomics.h
endif

subdir('fastsda/_kernels')

install_subdir(
  'fastsda',
  install_dir: py.get_install_dir(),
  exclude_directories: ['_kernels'],
  install_tag: 'python-runtime',
)
