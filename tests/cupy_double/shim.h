/* Enough of CUDA for a C++ compiler to build our kernels, and to run their threads one after another. */
#include <math.h>

#include <cstddef>
#include <utility>

#define __global__
#define __device__

static struct { unsigned x, y; } gridDim, blockDim, blockIdx, threadIdx;

inline void atomicAdd(double *sum, double term) { *sum += term; }

/* Like CUDA's launcher, this is given the address of each argument. */
template <class... Parameters, std::size_t... I>
void run_thread(void (*kernel)(Parameters...), void **arguments, std::index_sequence<I...>) {
    kernel(*static_cast<Parameters *>(arguments[I])...);
}

template <class... Parameters>
void run_grid(void (*kernel)(Parameters...), const unsigned *shape, bool backwards, void **arguments) {
    const auto nth = [=](unsigned i, unsigned n) { return backwards ? n - 1 - i : i; };
    gridDim = {shape[0], shape[1]};
    blockDim = {shape[2], 1};
    for (unsigned y = 0; y < gridDim.y; y++)
        for (unsigned x = 0; x < gridDim.x; x++)
            for (unsigned thread = 0; thread < blockDim.x; thread++) {
                blockIdx = {nth(x, gridDim.x), nth(y, gridDim.y)};
                threadIdx = {nth(thread, blockDim.x), 0};
                run_thread(kernel, arguments, std::index_sequence_for<Parameters...>());
            }
}

#define LAUNCHER(kernel) \
    extern "C" void launch_##kernel(const unsigned *shape, bool backwards, void **arguments) { \
        run_grid(kernel, shape, backwards, arguments); \
    }
