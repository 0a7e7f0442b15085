/* The table of libraries, and the table of their remedies. */
#include "frames/libraries.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

/* The first row that matches wins. */
static const struct library libraries[] = {
    {"PyTorch", LIST("libtorch", "libc10"),
     LIST("aten::", "at::", "c10::", "torch::", "autograd::"),
     LIST("-packages/torch/", "/include/ATen/", "/include/c10/")},
    {"Transformers", .files = LIST("-packages/transformers/")},
    {"CuPy", .files = LIST("-packages/cupy")},
    {"JAX", LIST("xla_cuda_plugin", "libjax"), LIST("xla::", "stream_executor::"),
     LIST("-packages/jax")},
    {"Numba", .files = LIST("-packages/numba")},
    {"Thrust", NULL, LIST("thrust::"), LIST("/include/thrust/", "/cccl/thrust/")},
    {"CUB", NULL, LIST("cub::"), LIST("/include/cub/", "/cccl/cub/")},
    {"Kokkos", LIST("libkokkos"), LIST("Kokkos::"), LIST("/Kokkos_")},
    {"cuBLAS", LIST("libcublas"), LIST("cublas"), NULL},
    {"cuSOLVER", LIST("libcusolver"), LIST("cusolver"), NULL},
    {"cuSPARSE", LIST("libcusparse"), LIST("cusparse"), NULL},
    {"cuFFT", LIST("libcufft"), LIST("cufft"), NULL},
    {"cuRAND", LIST("libcurand"), LIST("curand"), NULL},
    {"cuDNN", LIST("libcudnn"), LIST("cudnn"), NULL},
    {"NCCL", LIST("libnccl"), LIST("nccl"), NULL},
    {"MPI",
     LIST("libmpi.", "libmpi_", "libmpich", "libopen-pal", "libucp.", "libuct", "libucm", "mca_"),
     NULL, NULL},
    {"OpenACC", LIST("libacchost", "libaccdev"), LIST("GOACC_", "acc_", "__pgi_uacc_"), NULL},
    {"OpenMP", LIST("libomptarget", "libnvomp"),
     LIST("GOMP_target", "GOMP_task", "__tgt_", "omp_target_"), NULL},
    {"CUDA Fortran", LIST("libcudafor"), LIST("pgf90_dev_", "__pgi_dev_", "__pgiLaunch"), NULL},
    /* CUDA itself: */
    {NULL,
     LIST("libcuda.", "libcudart", "libcupti", "libnvidia-", "libnvrtc", "libnvJitLink", "libnvf.",
          "libnvc."),
     LIST("__cuda", "libcudart_static_", "cudart::", "__device_stub_", "__wrapper__device_stub",
          "cuda::std::", "cuda::__"),
     LIST("/include/crt/", "-linux/include/", "/include/cuda_runtime", "/include/cuda/std/",
          "/include/cuda/__", "/include/cccl/", ".cudafe1.stub.c")},
    /* Python, its installed packages and the code that they generate: */
    {NULL, LIST("libpython", "libffi"), NULL,
     LIST("site-packages/", "dist-packages/", "/lib/python3", "/lib64/python3", "<frozen ",
          "<built-in", "<decorator-gen", "/torchinductor_", "<eval_with_key>")},
    /* The system: */
    {NULL,
     LIST("libc.so", "libc-", "libstdc++", "libc++", "libpthread", "libgcc", "libm.so", "ld-linux",
          "libgomp", "libomp.", "libgfortran", "libwhywait", "libasan", "libtsan"),
     LIST("std::", "__gnu_cxx::", "__libc_", "_gfortran_"),
     LIST("/usr/include/", "/include/c++/", "/lib/gcc/")},
};

/* A namespace or a reserved name is proof. A mere prefix is not, since users call their functions
 * cublasCheck and their modules acc_steps; it counts only for a C function without a source. */
static bool name_is_of(const char *function, bool has_source, const char *const *prefixes)
{
    bool is_bare = !has_source && !strstr(function, "::");
    for (; prefixes && *prefixes; prefixes++)
        if (starts_with(function, *prefixes) &&
            (is_bare || **prefixes == '_' || strchr(*prefixes, ':')))
            return true;
    return false;
}

/* The module's path counts too: a wheel's debug information names the folder it was built in. */
const struct library *library_of(const char *module, const char *function, const char *file)
{
    for (const struct library *l = libraries; l < libraries + COUNT_OF(libraries); l++)
        if (starts_with_any(base_name(module), l->modules) ||
            (l->files && (contains_any(file, l->files) || contains_any(module, l->files))) ||
            name_is_of(function, *file, l->functions))
            return l;
    bool is_system =
        starts_with_any(module, LIST("/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/")) ||
        strcmp(function, "_start") == 0;
    return is_system ? &libraries[COUNT_OF(libraries) - 1] : NULL;
}

const struct library *library_of_import(const char *path)
{
    const char *const *well_known =
        LIST("torch/", "torchvision/", "torchaudio/", "triton/", "transformers/", "accelerate/",
             "lightning/", "numpy/", "tqdm/", "pytorch_lightning/", "deepspeed/",
             "multiprocessing/", "concurrent/", "importlib/", "logging/", "threading.py",
             "contextlib.py", "functools.py", "runpy.py", "typing.py", "queue.py");
    if (!starts_with_any(path, well_known))
        return NULL;
    char *installed = xasprintf("site-packages/%s", path);
    const struct library *library = library_of("", "", installed);
    free(installed);
    return library;
}

#define OF(cause) (1u << CAUSE_##cause)
#define COPIES (OF(READBACK) | OF(BLOCKING_COPY) | OF(PAGEABLE_COPY))
#define SYNCS (OF(NEEDLESS_SYNC) | OF(SYNC))
#define MEMORY (OF(FREE) | OF(SLOW_ALLOC))
#define START_EARLY(call) "call " call " before any timer starts"
#define MORE_AT_ONCE                                                                             \
    "the library chose this shape for these sizes: give it more at once, as in a batch, or run " \
    "other work beside it on another stream"
#define WARM_UP "run one step to warm up before any timer starts"
_Static_assert(CAUSE_COUNT <= 32, "a bit for each");

/* The first row that matches wins. `library` may be a list. `through` is NULL, or what a frame on
 * the way must hold. */
static const struct {
    const char *const *library;
    unsigned causes;
    const char *const *through, *fix;
} remedies[] = {
    {LIST("PyTorch"), COPIES | SYNCS, LIST("is_nonzero", "__bool__"),
     "`if tensor:` reads the value back: use torch.where, or test less often"},
    {LIST("PyTorch"), COPIES | SYNCS, LIST("nonzero", "masked_select", "_unique", "aten::index"),
     "a boolean mask, nonzero() or unique() must tell the host its result's size: use "
     "torch.where or masked_fill, or multiply by the mask"},
    {LIST("PyTorch"), COPIES | SYNCS, LIST("linalg_check_errors"),
     "torch.linalg reads an error code back: use the routine's _ex form, such as cholesky_ex"},
    {LIST("PyTorch"), COPIES | SYNCS, LIST("_local_scalar_dense", "::item"),
     ".item() reads the value back: keep the tensor with .detach(), add up on the GPU, and call "
     ".item() once every many steps"},
    {LIST("PyTorch"), COPIES, LIST("Module._apply"),
     "move the model only once, or make it on the GPU: `with torch.device(\"cuda\"):`"},
    {LIST("PyTorch"), OF(READBACK), NULL,
     ".cpu(), .tolist() and print() read the values back: keep the tensor on the GPU, and read "
     "less often"},
    {LIST("PyTorch"), COPIES, NULL,
     "copy with non_blocking=True from or to pinned memory (pin_memory=True in the DataLoader), "
     "and make constants on the GPU once"},
    {LIST("PyTorch"), MEMORY, NULL,
     "the caching allocator is giving memory back: drop torch.cuda.empty_cache(), or if memory "
     "is short set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"},
    {LIST("PyTorch"), OF(NEEDLESS_SYNC), LIST("synchronize", "Synchronize"),
     "drop torch.cuda.synchronize(): PyTorch waits by itself where a value is read"},
    {LIST("PyTorch"), OF(QUEUE_FULL), NULL,
     "fuse small operations with torch.compile, or replay them as a CUDA graph"},
    {LIST("PyTorch"), OF(FIRST_CALL), NULL, START_EARLY("torch.zeros(1, device=\"cuda\")")},
    {LIST("PyTorch"), OF(MODULE_LOAD), NULL, WARM_UP},
    {LIST("PyTorch"), OF(NARROW_LAUNCH), LIST("at::native::"), MORE_AT_ONCE},
    {LIST("CuPy"), OF(NARROW_LAUNCH), LIST("ufunc", "_reduction"), MORE_AT_ONCE},
    {LIST("CuPy"), OF(FIRST_CALL), NULL, START_EARLY("cupy.zeros(1)")},
    {LIST("CuPy"), OF(MODULE_LOAD), NULL, WARM_UP},
    {LIST("JAX"), OF(FIRST_CALL), NULL, START_EARLY("jax.devices()")},
    {LIST("JAX"), OF(MODULE_LOAD), NULL, WARM_UP},
    {LIST("Numba"), OF(FIRST_CALL), NULL, START_EARLY("cuda.current_context()")},
    {LIST("Numba"), OF(MODULE_LOAD), NULL, WARM_UP},
    {LIST("CuPy"), COPIES, NULL,
     "float(), `if array:`, .get() and boolean masks read values back: keep them in arrays, use "
     "cupy.where, and copy through pinned memory (cupyx.empty_pinned)"},
    {LIST("CuPy"), MEMORY, LIST("MemoryPool", "4cuda_6memory"),
     "leave CuPy's memory pool on, and do not call free_all_blocks() in the loop"},
    {LIST("JAX"), COPIES | SYNCS | MEMORY, LIST("Autotun", "GpuProfiler"),
     "XLA is timing kernels while it compiles, once for each new shape: keep shapes fixed, and "
     "set jax_compilation_cache_dir"},
    {LIST("JAX"), COPIES | SYNCS, LIST("BlockUntilReady"),
     "float(), print() and block_until_ready() wait for the value: keep the loop inside jit with "
     "lax.scan or lax.while_loop, and fetch once"},
    {LIST("JAX"), COPIES, NULL,
     "make arrays on the GPU, or move them there once with jax.device_put"},
    {LIST("JAX"), OF(NARROW_LAUNCH), NULL,
     "XLA chose this shape for these sizes: give it more at once, with jax.vmap"},
    {LIST("Numba"), COPIES | SYNCS | MEMORY, LIST("launch", "_prepare_args"),
     "pass device arrays (cuda.to_device, once) and not NumPy arrays, which each launch copies "
     "both ways"},
    {LIST("Numba"), COPIES, LIST("to_host", "getitem"),
     "indexing a device array and copy_to_host() wait for the GPU: read less often, or copy into "
     "a cuda.pinned_array on a stream"},
    {LIST("Numba"), COPIES, LIST("to_device"),
     "upload once, or from a cuda.pinned_array on a stream"},
    {LIST("Numba"), OF(NEEDLESS_SYNC), LIST("Context.synchronize"),
     "drop cuda.synchronize(): launches run in order, and copy_to_host() waits by itself"},
    {LIST("Thrust"), OF(READBACK) | SYNCS,
     LIST("::get_value", "::reduce_n", "::trivial_copy_from_device"),
     "reductions and element accesses return their value to the host, even with par_nosync: use "
     "cub::DeviceReduce, which leaves it on the device"},
    {LIST("Thrust"), SYNCS | MEMORY, NULL,
     "pass thrust::cuda::par_nosync(allocator) with a caching allocator, and keep device_vectors "
     "across iterations"},
    {LIST("CUB"), MEMORY, NULL, "keep the temporary storage, or its allocator, across iterations"},
    {LIST("Kokkos"), SYNCS | COPIES, NULL,
     "give deep_copy an execution space, reduce into a device View, and drop the fence"},
    {LIST("Kokkos"), MEMORY, NULL, "keep Views across iterations: making or dropping one fences"},
    {LIST("cuBLAS"), COPIES | SYNCS | MEMORY,
     LIST("cublasCreate", "cublasDestroy", "LtCreate", "LtDestroy"),
     "create the handle once and keep it"},
    {LIST("cuBLAS"), COPIES | SYNCS, LIST("SetVector", "SetMatrix", "GetVector", "GetMatrix"),
     "use the Async form, with pinned memory"},
    {LIST("cuBLAS"), COPIES | SYNCS, NULL,
     "leave scalar results on the device: "
     "cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE)"},
    {LIST("cuSOLVER"), COPIES | SYNCS | MEMORY, LIST("Create", "Destroy"),
     "keep the handle across calls"},
    {LIST("cuSOLVER"), COPIES | SYNCS, NULL,
     "this routine decides on the host: use a batched form, or run it on a stream and a thread "
     "of its own"},
    {LIST("cuSPARSE"), COPIES | SYNCS | MEMORY, NULL,
     "keep the handle, descriptors and buffers, and use CUSPARSE_POINTER_MODE_DEVICE"},
    {LIST("cuFFT"), COPIES | SYNCS | MEMORY | OF(MODULE_LOAD), NULL,
     "make each plan once and keep it"},
    {LIST("cuRAND"), COPIES | SYNCS | MEMORY, NULL,
     "create and seed the generator once, and keep it"},
    {LIST("NCCL"), COPIES | SYNCS | MEMORY, NULL,
     "create communicators once, and run each collective once during start-up, when it connects"},
    {LIST("Thrust", "CUB", "cuBLAS", "cuSOLVER", "cuSPARSE", "cuFFT", "cuRAND", "cuDNN"),
     OF(NARROW_LAUNCH), NULL, MORE_AT_ONCE},
    {LIST("OpenACC", "OpenMP"), OF(NARROW_LAUNCH), NULL,
     "give the region more iterations to spread: collapse nested loops, and share the outer one "
     "out among gangs or teams"},
    {LIST("OpenACC"), SYNCS, LIST("GOACC_wait", "acc_wait"),
     "wait only where the host needs the result; `wait(1) async(2)` orders queues without it"},
    {LIST("OpenACC"), SYNCS | COPIES | MEMORY, LIST("GOACC_data_", "GOACC_enter", "GOACC_exit"),
     "move the data region out of the loop, or use `enter data` and `exit data` with async"},
    {LIST("OpenACC"), SYNCS | COPIES | MEMORY, NULL,
     "add async to the directive and one wait where the host needs the result; keep arrays on "
     "the device with a data region"},
    {LIST("OpenMP"), SYNCS, LIST("GOMP_taskwait"), "wait only where the host needs the result"},
    {LIST("OpenMP"), SYNCS | COPIES | MEMORY, LIST("GOMP_target_data", "GOMP_target_end_data"),
     "move the target data region out of the loop"},
    {LIST("OpenMP"), SYNCS | COPIES | MEMORY, NULL,
     "add nowait and depend to the target directive; keep arrays on the device with a target "
     "data region"},
    {LIST("CUDA Fortran"), COPIES, NULL,
     "an assignment such as Xdev = X is a blocking copy: use cudaMemcpyAsync with a pinned array"},
};

bool library_has_advice(const char *library)
{
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (starts_with_any(library, remedies[i].library))
            return true;
    return false;
}

const char *library_advice(const char *library, enum cause cause, frame_test *passes_through,
                           const void *closure)
{
    for (size_t i = 0; library && i < COUNT_OF(remedies); i++)
        if (starts_with_any(library, remedies[i].library) && remedies[i].causes & 1u << cause &&
            (!remedies[i].through || passes_through(closure, remedies[i].through)))
            return remedies[i].fix;
    return NULL;
}
