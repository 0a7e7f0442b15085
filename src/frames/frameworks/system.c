/* Code that is nobody's to change, and that reports do not name. */
#include "frames/library.h"

/* The driver, the runtime, and the stubs that nvcc writes. */
const struct library cuda_library = {
    .modules = LIST("libcuda.", "libcudart", "libcupti", "libnvidia-", "libnvrtc", "libnvJitLink",
                    "libnvf.", "libnvc."),
    .functions = LIST("__cuda", "libcudart_static_", "cudart::", "__device_stub_",
                      "__wrapper__device_stub", "cuda::std::", "cuda::__"),
    .paths = LIST("/include/crt/", "-linux/include/", "/include/cuda_runtime", "/include/cuda/std/",
                  "/include/cuda/__", "/include/cccl/", ".cudafe1.stub.c"),
    .activities[ACTIVITY_COMPILE] = LIST("libnvrtc", "libnvJitLink", "libnvidia-ptxjitcompiler"),
};

/* The interpreter, its installed packages, and the code that they generate. */
const struct library python_library = {
    .modules = LIST("libpython", "libffi"),
    .paths = LIST("site-packages/", "dist-packages/", "/lib/python3", "/lib64/python3", "<frozen ",
                  "<built-in", "<decorator-gen", "/torchinductor_", "<eval_with_key>"),
    /* Pillow also writes images, so only its functions that read them count. */
    .activities[ACTIVITY_INPUT] =
        LIST("-packages/datasets/", "-packages/webdataset/", "-packages/grain/", "ImageFile.load",
             "tensorflow/python/data/", "nvidia/dali/"),
};

/* The C library, the compilers' runtimes, and whywait itself. */
const struct library system_library = {
    .modules =
        LIST("libc.so", "libc-", "libstdc++", "libc++", "libpthread", "libgcc", "libm.so",
             "ld-linux", "libgomp", "libomp.", "libgfortran", "libwhywait", "libasan", "libtsan"),
    .functions = LIST("std::", "__gnu_cxx::", "__libc_", "_gfortran_"),
    .paths = LIST("/usr/include/", "/include/c++/", "/lib/gcc/"),
};
