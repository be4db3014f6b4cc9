cc = meson.get_compiler('c')
openmp = dependency('openmp', required: get_option('openmp'))
libm = cc.find_library('m', required: false)

# The inner loops are compiled once for each instruction set; dispatch.c picks one at run time.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and cc.get_argument_syntax() == 'gcc'
  instruction_sets += {'avx2': ['-mavx2', '-mfma'], 'avx512': ['-mavx512f', '-mavx2', '-mfma']}
endif

# Strict C11 forbids fused multiply-adds unless they are asked for.
contract = cc.get_supported_arguments('-ffp-contract=fast')
routines = []
dispatch_args = []
foreach name, flags : instruction_sets
  if cc.has_multi_arguments(flags)
    dispatch_args += '-DHAVE_' + name.to_upper()
    foreach bits, sources : {'32': ['simd/linear.c', 'simd/descent.c'], '64': ['simd/linear.c']}
      routines += static_library(
        f'@name@_@bits@',
        sources,
        c_args: flags + contract + [f'-DISA=@name@', f'-DBITS=@bits@'],
        gnu_symbol_visibility: 'hidden',
      )
    endforeach
  endif
endforeach

# Meson's own Cython rule fails in a virtual environment that is not activated.
checks = get_option('boundscheck') ? 'True' : 'False'
cython = generator(
  py,
  arguments: [
    '-m', 'cython', '-3', '--fast-fail',
    '-X', f'boundscheck=@checks@,initializedcheck=@checks@,wraparound=False,cdivision=True',
    '-I', meson.project_source_root(), '--depfile', '@INPUT@', '-o', '@OUTPUT@',
  ],
  output: '@BASENAME@.c',
  depfile: '@BASENAME@.c.dep',
)

py.extension_module(
  'machine',
  [cython.process('machine.pyx'), 'simd/dispatch.c'],
  c_args: dispatch_args,
  link_with: routines,
  dependencies: [openmp, libm],
  subdir: 'fastsda/_kernels',
  install: true,
)
foreach name : ['dense', 'dual', 'sparse', 'sgd', 'batch', 'reading', 'census', 'vocabulary', 'scoring']
  py.extension_module(
    name,
    cython.process(name + '.pyx'),
    c_args: name == 'scoring' ? cc.get_supported_arguments('-ffp-contract=off') : [], # Clang would fuse
    dependencies: [openmp, libm],
    subdir: 'fastsda/_kernels',
    install: true,
  )
endforeach

py.install_sources(
  '__init__.py', 'alignment.py', 'dense.pyi', 'dual.pyi', 'machine.pyi', 'sgd.pyi', 'sparse.pyi',
  'reading.pyi', 'census.pyi', 'vocabulary.pyi', 'scoring.pyi',
  'batch.pyi', 'checks.py', 'compressed.py',
  subdir: 'fastsda/_kernels',
)

# CuPy compiles these on first use, so building needs no CUDA toolkit.
install_data(
  'counter_random.h', 'descent.cu', 'grid.cuh', 'linear.cu',
  install_dir: py.get_install_dir() / 'fastsda/_kernels',
  install_tag: 'python-runtime',
)
