/* The table of libraries, and the table of their remedies. */
#include "diagnose/libraries.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

/* The first row that matches wins. */
static const struct library libraries[] = {
    {"PyTorch", "libtorch|libc10",
     "aten::|at::|c10::|torch::|autograd::", "-packages/torch/|/include/ATen/|/include/c10/"},
    {"Transformers", .files = "-packages/transformers/"},
    {"CuPy", .files = "-packages/cupy"},
    {"JAX", "xla_cuda_plugin|libjax", "xla::|stream_executor::", "-packages/jax"},
    {"Numba", .files = "-packages/numba"},
    {"Thrust", NULL, "thrust::", "/include/thrust/|/cccl/thrust/"},
    {"CUB", NULL, "cub::", "/include/cub/|/cccl/cub/"},
    {"Kokkos", "libkokkos", "Kokkos::", "/Kokkos_"},
    {"cuBLAS", "libcublas", "cublas", NULL},
    {"cuSOLVER", "libcusolver", "cusolver", NULL},
    {"cuSPARSE", "libcusparse", "cusparse", NULL},
    {"cuFFT", "libcufft", "cufft", NULL},
    {"cuRAND", "libcurand", "curand", NULL},
    {"cuDNN", "libcudnn", "cudnn", NULL},
    {"NCCL", "libnccl", "nccl", NULL},
    {"MPI", "libmpi|libopen-pal|libuc|mca_", NULL, NULL},
    {"OpenACC", "libacchost|libaccdev", "GOACC_|acc_|__pgi_uacc_", NULL},
    {"OpenMP", "libomptarget|libnvomp", "GOMP_target|GOMP_task|__tgt_|omp_target_", NULL},
    {"CUDA Fortran", "libcudafor", "pgf90_dev_|__pgi_dev_|__pgiLaunch", NULL},
    {NULL,
     "libcuda|libnv|libc.so|libc-|libstdc++|libc++|libpthread|libgcc|libm.so|ld-linux|libgomp|"
     "libomp|"
     "libgfortran|libpython|libffi|libwhywait|libasan|libtsan",
     "__cuda|libcudart_static_|cudart::|__device_stub_|__wrapper__device_stub|std::|__gnu_cxx::|"
     "cuda::|"
     "__libc_|_gfortran_",
     "/usr/include/|/include/c++/|/lib/gcc/|/include/crt/|-linux/include/|/include/cuda|/include/"
     "cccl/|"
     ".cudafe1.stub.c|-packages/|/lib/python3|/lib64/python3|<frozen |<built-in|<decorator-gen|"
     "/torchinductor_|<eval_with_key>"},
};

static bool starts_with_any(const char *text, const char *prefixes)
{
    while (prefixes && *prefixes) {
        size_t length = strcspn(prefixes, "|");
        if (strncmp(text, prefixes, length) == 0)
            return true;
        prefixes += length + (prefixes[length] == '|');
    }
    return false;
}

/* Where the file is known it decides, since users call their own functions cublasCheck. */
const struct library *library_of(const char *module, const char *function, const char *file)
{
    const char *home = *file ? file : module;
    for (const struct library *l = libraries; l < libraries + COUNT_OF(libraries); l++) {
        bool name_tells = !*file || strstr(function, "::") || *function == '_';
        if (starts_with_any(base_name(module), l->modules) ||
            (l->files && contains_any(home, l->files)) ||
            (name_tells && starts_with_any(function, l->functions)))
            return l;
    }
    bool is_system = starts_with_any(module, "/usr/lib/|/usr/lib64/|/lib/|/lib64/") ||
                     strcmp(function, "_start") == 0;
    return is_system ? &libraries[COUNT_OF(libraries) - 1] : NULL;
}

#define OF(cause) (1u << CAUSE_##cause)
#define COPIES (OF(READBACK) | OF(BLOCKING_COPY) | OF(PAGEABLE_COPY))
#define SYNCS (OF(NEEDLESS_SYNC) | OF(SYNC))
#define MEMORY (OF(FREE) | OF(SLOW_ALLOC))
_Static_assert(CAUSE_COUNT <= 32, "a bit for each");

/* The first row that matches wins. `through` is NULL, or what a frame on the way must hold. */
static const struct {
    const char *library;
    unsigned causes;
    const char *through, *fix;
} remedies[] = {
    {"PyTorch", COPIES | SYNCS, "nonzero|masked_select|::index_|aten::index|_unique",
     "a boolean mask, nonzero() or unique() must tell the host its result's size: use torch.where "
     "or "
     "masked_fill, or multiply by the mask"},
    {"PyTorch", COPIES | SYNCS, "is_nonzero|__bool__",
     "`if tensor:` reads the value back: use torch.where, or test less often"},
    {"PyTorch", COPIES | SYNCS, "_local_scalar_dense|::item",
     ".item() reads the value back: keep the tensor with .detach(), add up on the GPU, and call "
     ".item() "
     "once every many steps"},
    {"PyTorch", OF(READBACK), NULL,
     ".cpu(), .tolist() and print() read the values back: keep the tensor on the GPU, and read "
     "less often"},
    {"PyTorch", COPIES, NULL,
     "copy with non_blocking=True from or to pinned memory (pin_memory=True in the DataLoader), "
     "and make "
     "constants on the GPU once"},
    {"PyTorch", MEMORY, NULL,
     "the caching allocator is giving memory back: drop torch.cuda.empty_cache(), or if memory is "
     "short set "
     "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"},
    {"PyTorch", OF(NEEDLESS_SYNC), "synchronize|Synchronize",
     "drop torch.cuda.synchronize(): PyTorch waits by itself where a value is read"},
    {"PyTorch", OF(QUEUE_FULL), NULL,
     "fuse small operations with torch.compile, or replay them as a CUDA graph"},
    {"CuPy", COPIES, NULL,
     "float(), `if array:`, .get() and boolean masks read values back: keep them in arrays, use "
     "cupy.where, "
     "and copy through pinned memory (cupyx.empty_pinned)"},
    {"CuPy", MEMORY, NULL,
     "leave CuPy's memory pool on, and do not call free_all_blocks() in the loop"},
    {"JAX", COPIES | SYNCS, NULL,
     "float(), print() and block_until_ready() wait for the value: keep the loop inside jit with "
     "lax.scan or "
     "lax.while_loop, and fetch once"},
    {"Numba", COPIES | MEMORY, NULL,
     "pass device arrays (cuda.to_device, once) and not NumPy arrays, which each launch copies "
     "both ways; "
     "call copy_to_host() only at the end"},
    {"Thrust", OF(READBACK), NULL,
     "reductions and element accesses return their value to the host: use cub::DeviceReduce, which "
     "leaves "
     "it on the device"},
    {"Thrust", SYNCS | MEMORY, NULL,
     "pass thrust::cuda::par_nosync(allocator) with a caching allocator, and keep device_vectors "
     "across "
     "iterations"},
    {"CUB", MEMORY, NULL,
     "keep the temporary storage, or take it from cub::CachingDeviceAllocator"},
    {"Kokkos", SYNCS | COPIES, NULL,
     "give deep_copy an execution space, reduce into a device View, and drop the fence"},
    {"Kokkos", MEMORY, NULL, "keep Views across iterations: making or dropping one fences"},
    {"cuBLAS", COPIES | SYNCS, "SetVector|SetMatrix|GetVector|GetMatrix",
     "use the Async form, with pinned memory"},
    {"cuBLAS", COPIES | SYNCS, NULL,
     "leave scalar results on the device: cublasSetPointerMode(handle, "
     "CUBLAS_POINTER_MODE_DEVICE)"},
    {"cuBLAS", MEMORY | SYNCS, NULL, "create the handle once and keep it"},
    {"cuSOLVER", MEMORY, NULL, "keep the handle and the workspace across calls"},
    {"cuSOLVER", COPIES | SYNCS, NULL,
     "this routine decides on the host: use a batched form, or run it on a stream and a thread of "
     "its own"},
    {"cuSPARSE", COPIES | SYNCS | MEMORY, NULL,
     "keep the handle, descriptors and buffers, and use CUSPARSE_POINTER_MODE_DEVICE"},
    {"cuFFT", COPIES | SYNCS | MEMORY | OF(MODULE_LOAD), NULL, "make each plan once and keep it"},
    {"NCCL", COPIES | SYNCS | MEMORY, NULL,
     "create communicators once, and run each collective once during start-up, when it connects"},
    {"OpenACC", SYNCS | COPIES | MEMORY, NULL,
     "add async to the directive and one wait where the host needs the result; keep arrays on the "
     "device "
     "with a data region"},
    {"OpenMP", SYNCS | COPIES | MEMORY, NULL,
     "add nowait and depend to the target directive; keep arrays on the device with a target data "
     "region"},
    {"CUDA Fortran", COPIES, NULL,
     "an assignment such as Xdev = X is a blocking copy: use cudaMemcpyAsync with a pinned array"},
};

const char *library_advice(const char *library, enum cause cause, frame_test *passes_through,
                           const void *closure)
{
    for (size_t i = 0; library && i < COUNT_OF(remedies); i++)
        if (strcmp(remedies[i].library, library) == 0 && remedies[i].causes & 1u << cause &&
            (!remedies[i].through || passes_through(closure, remedies[i].through)))
            return remedies[i].fix;
    return NULL;
}
