/* PyTorch, and torchvision and Transformers on top of it. */
#include "frames/frameworks/pytorch.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "frames/library.h"

#define DISPATCHER_PREFIX "at::_ops::"
#define NODE_PREFIX "torch::autograd::generated::"

static const struct advice advice[] = {
    {TOPIC_COPY | TOPIC_SYNC, LIST("is_nonzero", "__bool__"),
     "`if tensor:` reads the value back: use torch.where, or test less often"},
    {TOPIC_COPY | TOPIC_SYNC, LIST("nonzero", "masked_select", "_unique", "aten::index"),
     "a boolean mask, nonzero() or unique() must tell the host its result's size: use "
     "torch.where or masked_fill, or multiply by the mask"},
    {TOPIC_COPY | TOPIC_SYNC, LIST("linalg_check_errors"),
     "torch.linalg reads an error code back: use the routine's _ex form, such as cholesky_ex"},
    {TOPIC_COPY | TOPIC_SYNC, LIST("_local_scalar_dense", "::item"),
     ".item() reads the value back: keep the tensor with .detach(), add up on the GPU, and call "
     ".item() once every many steps"},
    {TOPIC_COPY, LIST("Module._apply"),
     "move the model only once, or make it on the GPU: `with torch.device(\"cuda\"):`"},
    {TOPIC_OTHER_COPY | TOPIC_REPEATED_COPY | TOPIC_NEEDLESS_SYNC,
     LIST("THPVariable_getitem", "THPVariable_setitem"),
     "an index that is a list or a CPU tensor is uploaded each time: use a slice, or keep the "
     "index on the GPU"},
    {TOPIC_OTHER_COPY, LIST("_StorageBase.cpu", "restore_location"),
     "this is a checkpoint: save or load less often, or save a CPU copy on another thread"},
    {TOPIC_READBACK, NULL,
     ".cpu(), .tolist() and print() read the values back: keep the tensor on the GPU, and read "
     "less often"},
    {TOPIC_COPY, NULL,
     "copy with non_blocking=True from or to pinned memory (pin_memory=True in the DataLoader), "
     "and make constants on the GPU once"},
    {TOPIC_ALLOCATION, NULL,
     "the caching allocator is giving memory back: drop torch.cuda.empty_cache(), or if memory "
     "is short set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"},
    {TOPIC_NEEDLESS_SYNC, LIST("copy_kernel_cuda", "aten::copy_"),
     "PyTorch waits after this upload: pass non_blocking=True, and make constants on the GPU once"},
    {TOPIC_NEEDLESS_SYNC, LIST("synchronize", "Synchronize"),
     "drop torch.cuda.synchronize(): PyTorch waits by itself where a value is read"},
    {TOPIC_QUEUE_FULL, NULL,
     "fuse small operations with torch.compile, or replay them as a CUDA graph"},
    {TOPIC_LAUNCH_BOUND, LIST("generate", "_sample"),
     "generate with cache_implementation=\"static\", and replay the model's forward as a CUDA "
     "graph with torch.compile(mode=\"reduce-overhead\"); or use a larger batch"},
    {TOPIC_LAUNCH_BOUND, NULL,
     "capture the whole step with torch.cuda.graph() and replay it; "
     "torch.compile(mode=\"reduce-overhead\") does so for what it can compile, which excludes "
     "LSTMs and sparse tensors"},
    {TOPIC_INPUT, NULL, "raise the DataLoader's num_workers, or make each sample cheaper to load"},
    {TOPIC_COMPILE, LIST("cudnn_attention"),
     "cuDNN compiles attention for each new length: call "
     "torch.backends.cuda.enable_cudnn_sdp(False), or pad to a few fixed lengths"},
    {TOPIC_COMPILE, LIST("cudnn_convolution"),
     "cuDNN tunes a convolution for each new shape: set torch.backends.cudnn.benchmark = False, "
     "or keep shapes fixed (the DataLoader's drop_last=True leaves a smaller last batch out)"},
    {TOPIC_COMPILE, LIST("Autotuner", "JITFunction"),
     "Triton compiles and tunes for each new constexpr and key: pad to a few fixed shapes, and "
     "keep changing values out of both"},
    {TOPIC_COMPILE, NULL,
     "pad to a few fixed shapes, pass changing numbers as tensors, or compile with dynamic=True; "
     "TORCH_LOGS=recompiles says which guard failed"},
    {TOPIC_FIRST_CALL, NULL, START_EARLY("torch.zeros(1, device=\"cuda\")")},
    {TOPIC_MODULE_LOAD, NULL, WARM_UP},
    {TOPIC_NARROW_LAUNCH, LIST("at::native::"), MORE_AT_ONCE},
    {0},
};

const struct library pytorch_library = {
    .name = "PyTorch",
    .modules = LIST("libtorch", "libc10"),
    .functions = LIST("aten::", "at::", "c10::", "torch::", "autograd::"),
    .paths = LIST("-packages/torch/", "/include/ATen/", "/include/c10/"),
    .activities[ACTIVITY_INPUT] = LIST("torch/utils/data/", "enumerate(DataLoader)"),
    .activities[ACTIVITY_COMPILE] =
        LIST("_dynamo/convert_frame.py", "_inductor/compile_fx.py", "(dynamo_timed)",
             "benchmark_all_configs", "triton/compiler/", "triton/testing.py"),
    .dispatches = true,
    .advice = advice,
};

/* Its transforms prepare input even outside a DataLoader, where PyTorch's advice would not fit. */
const struct library torchvision_library = {
    .activities[ACTIVITY_INPUT] = LIST("torchvision/transforms/"),
};

const struct library transformers_library = {
    .name = "Transformers",
    .paths = LIST("-packages/transformers/"),
    .activities[ACTIVITY_INPUT] = LIST("transformers/image_processing_utils.py"),
    .dispatches = true,
};

bool is_aten_operator(const struct trace *t, uint32_t frame)
{
    if (frame_at(t, frame)->kind == FRAME_OPERATOR)
        return starts_with(frame_function(t, frame), "aten::");
    return starts_with(frame_function(t, frame), DISPATCHER_PREFIX);
}

bool is_allocating_operator(const struct trace *t, uint32_t frame)
{
    return starts_with_any(frame_function(t, frame), LIST("aten::empty", "aten::resize"));
}

/* The overload's name follows the operator's after an underscore, as in add_Tensor. */
static size_t length_before_overload(const char *name)
{
    size_t length = 0;

    while (name[length] && name[length] != ':') {
        if (name[length] == '_' && isupper((unsigned char)name[length + 1]))
            break;
        length++;
    }
    return length;
}

char *operator_name(const char *function)
{
    /* Overloads in lower case look like a part of the operator's name. */
    static const char *const overloads[] = {
        "_dtype_layout", "_memory_format", "_dtype", "_device",    "_other",
        "_dim",          "_int",           "_out",   "_generator",
    };

    if (!starts_with(function, DISPATCHER_PREFIX))
        return xstrdup(function);

    const char *name = function + strlen(DISPATCHER_PREFIX);
    char *text = xasprintf("aten::%.*s", (int)length_before_overload(name), name);

    for (size_t i = 0; i < COUNT_OF(overloads); i++)
        if (ends_with(text, overloads[i]))
            text[strlen(text) - strlen(overloads[i])] = '\0';
    return text;
}

bool names_part_of_step(const char *range)
{
    return names_optimizer_step(range) || starts_with(range, "enumerate(DataLoader)#");
}

bool names_optimizer_step(const char *range)
{
    return starts_with(range, "Optimizer.step#");
}

bool names_profiler_step(const char *range)
{
    return starts_with(range, "ProfilerStep#");
}

bool receives_from_workers(struct stack_part route)
{
    return passes_through(route, LIST("_try_get_data"));
}

bool indexes_tensor_dataset(struct stack_part route)
{
    return passes_through(route, LIST("TensorDataset.__getitem__"));
}

bool fetches_ready_batch(struct stack_part route)
{
    return passes_through(route, LIST("rebuild_storage"));
}

bool starts_or_stops_workers(struct stack_part route)
{
    return passes_through(route, LIST("_get_iterator", "_shutdown_workers"));
}

bool looks_for_free_buffer(struct stack_part route)
{
    return passes_through(route, LIST("CachingHostAllocator"));
}

bool runs_benchmark(const struct trace *t, uint32_t frame)
{
    return strstr(trace_text(t, frame_at(t, frame)->file), "triton/testing.py");
}

bool is_autograd_thread(const struct trace *t, uint32_t thread)
{
    return strstr(trace_text(t, t->threads.at[thread].name), "autograd");
}

bool is_in_autograd(struct stack_part route)
{
    return passes_through(route, LIST("autograd::Engine", "autograd::engine", NODE_PREFIX));
}

bool makes_first_gradient(struct stack_part route)
{
    return passes_through(route, LIST("_make_grads"));
}

char *autograd_node(const struct trace *t, uint32_t stack)
{
    for (uint32_t frame = stack; frame; frame = frame_at(t, frame)->outer) {
        const char *function = frame_function(t, frame);

        if (starts_with(function, NODE_PREFIX) && ends_with(function, "::apply")) {
            const char *node = function + strlen(NODE_PREFIX);

            return xstrndup(node, strcspn(node, ":"));
        }
    }
    return NULL;
}

bool only_passes_on(const char *function)
{
    static const char *const names[] = {
        "_call_impl",        "_wrapped_call_impl", "decorate_context",
        "decorate_autocast", "_use_grad",          "wrapper",
        "wrapped",           "wrapped_func",       "inner",
    };

    const char *dot = strrchr(function, '.');

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(dot ? dot + 1 : function, names[i]) == 0)
            return true;
    return false;
}

char *own_autograd_node(const struct trace *t, uint32_t frame)
{
    char *of_caller = autograd_node(t, frame_at(t, frame)->outer);
    bool is_inside_node = of_caller != NULL;

    free(of_caller);
    return is_inside_node ? NULL : autograd_node(t, frame);
}

bool is_native_operator(const struct trace *t, uint32_t frame)
{
    if (!starts_with_any(frame_function(t, frame), LIST("at::", "torch::")))
        return false;

    char *node = own_autograd_node(t, frame);
    bool is_node = node != NULL;

    free(node);

    /* The dispatcher has a further frame for each layer that an operator passes. */
    return is_node || (is_aten_operator(t, frame) && ends_with(frame_function(t, frame), "::call"));
}

bool is_autograd_loop(const char *function)
{
    return ends_with(function, "autograd::Engine::thread_main");
}
