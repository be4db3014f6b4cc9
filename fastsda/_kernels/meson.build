cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)

# The inner loops are compiled once for each instruction set; dispatch.c picks one at run time.
float_sets = {'baseline': []}
byte_sets = {}
if cc.get_argument_syntax() == 'gcc'
  if host_machine.cpu_family() == 'x86_64'
    avx2 = ['-mavx2', '-mfma']
    # Zig's Clang leaves 512-bit vectors off unless it is asked for them.
    avx512 = avx2 + ['-mavx512f'] + (cc.get_linker_id() == 'ld.zigcc' ? ['-mevex512'] : [])
    float_sets += {'avx2': avx2, 'avx512': avx512}
    byte_sets += {
      'avx2': avx2,
      'avx_vnni': avx2 + ['-mavxvnni'],
      'avx512_vnni': avx512 + ['-mavx512bw', '-mavx512vl', '-mavx512vnni'],
    }
  elif host_machine.cpu_family() == 'aarch64'
    # Every Arm processor of Apple's has the dot product, so its compiler needs no flag.
    byte_sets += {'neon_dot': host_machine.system() == 'darwin' ? [] : ['-march=armv8.2-a+dotprod']}
  endif
endif

# Strict C11 forbids fused multiply-adds unless they are asked for. Clang makes them unless told not to.
fused = cc.get_supported_arguments('-ffp-contract=fast')
unfused = cc.get_supported_arguments('-ffp-contract=off')
# Without traps to preserve, GCC can vectorise a choice between floats.
no_traps = cc.get_supported_arguments('-fno-trapping-math')
builds = []
dispatch_args = []
foreach name, flags : float_sets
  if cc.has_multi_arguments(flags)
    dispatch_args += '-DHAVE_' + name.to_upper()
    builds += [
      [name, 32, ['simd/linear.c', 'simd/descent.c'], flags + fused],
      [name, 64, ['simd/linear.c'], flags + fused],
      ['unfused_' + name, 32, ['simd/linear.c'], flags + unfused],
      ['unfused_' + name, 32, ['simd/dual.c'], flags + unfused + no_traps],
    ]
  endif
endforeach
foreach name, flags : byte_sets + {'baseline': []}
  if cc.has_multi_arguments(flags)
    dispatch_args += '-DHAVE_' + name.to_upper()
    builds += [[name, 32, ['simd/bytes.c'], flags + unfused + no_traps]]
  endif
endforeach
routines = []
foreach build : builds
  routines += static_library(
    'routines_@0@'.format(routines.length()),
    build[2],
    c_args: build[3] + ['-DISA=' + build[0], '-DBITS=@0@'.format(build[1])],
    gnu_symbol_visibility: 'hidden',
  )
endforeach

# Meson's own Cython rule fails in a virtual environment that is not activated.
checks = get_option('boundscheck') ? 'True' : 'False'
cython = generator(
  py,
  arguments: [
    '-m', 'cython', '-3', '--fast-fail',
    '-X', f'boundscheck=@checks@,initializedcheck=@checks@,wraparound=False,cdivision=True',
    '-X', 'freethreading_compatible=True',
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
  dependencies: libm,
  subdir: 'fastsda/_kernels',
  install: true,
)
py.extension_module(
  'threads',
  [cython.process('threads.pyx'), 'pool/pool.c'],
  dependencies: host_machine.system() == 'windows' ? [] : dependency('threads'),
  subdir: 'fastsda/_kernels',
  install: true,
)
foreach name : [
  'dense', 'dual', 'sparse', 'quantization', 'int8', 'sgd', 'batch', 'quantized_decoder',
  'texts', 'arrow', 'reading', 'builder', 'vocabulary', 'scoring', 'marks',
]
  py.extension_module(
    name,
    cython.process(name + '.pyx'),
    c_args: name == 'scoring' ? unfused : [],
    dependencies: libm,
    subdir: 'fastsda/_kernels',
    install: true,
  )
endforeach

py.install_sources(
  '__init__.py', 'arrays.py', 'cores.py', 'dense.pyi', 'dual.pyi', 'machine.pyi', 'sgd.pyi', 'sparse.pyi',
  'texts.pyi', 'arrow.pyi', 'reading.pyi', 'builder.pyi', 'vocabulary.pyi', 'scoring.pyi', 'marks.pyi',
  'batch.pyi', 'quantization.pyi', 'int8.pyi', 'quantized_decoder.pyi', 'threads.pyi', 'checks.py',
  subdir: 'fastsda/_kernels',
)

# CuPy compiles these on first use, so building needs no CUDA toolkit.
install_data(
  'counter_random.h', 'descent.cu', 'grid.cuh', 'linear.cu',
  install_dir: py.get_install_dir() / 'fastsda/_kernels',
  install_tag: 'python-runtime',
)
