/* How every CUDA kernel divides its work.

   No thread waits for another, and none reads what another writes in the same launch. The kernels can
   therefore be run one thread after another, in any order, which is how they are tested without a GPU. */

#define KERNEL extern "C" __global__ void

typedef long long Index;

/* A launch over (m, n) gives a block to each i < m and a thread to each j < n, but any grid is correct.
   Blocks start in order of i, so those that run together share a strip of columns, which stays in cache. */
#define BY_BLOCK(i, m) for (Index i = blockIdx.x; i < (m); i += gridDim.x)
#define BY_THREAD(j, n) \
    for (Index j = (Index)blockIdx.y * blockDim.x + threadIdx.x; j < (n); j += (Index)gridDim.y * blockDim.x)
