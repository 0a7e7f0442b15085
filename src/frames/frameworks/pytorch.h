/* What PyTorch's stacks and threads tell: its operators, and the backward pass. */
#ifndef WHYWAIT_FRAMES_FRAMEWORKS_PYTORCH_H
#define WHYWAIT_FRAMES_FRAMEWORKS_PYTORCH_H

#include "frames/stacks.h"

/* Whether a frame is an ATen operator, by its name in the profiler or in the dispatcher. */
bool is_aten_operator(const struct trace *t, uint32_t frame);
bool is_allocating_operator(const struct trace *t, uint32_t frame);
/* Allocated: "aten::to" for at::_ops::to_dtype_layout::call. Other names stay as they are. */
char *operator_name(const char *function);

/* PyTorch puts ranges around the optimizer and the loader. Neither is a whole step, though their
 * names hold "step" and "Iter". */
bool names_part_of_step(const char *range);
bool names_optimizer_step(const char *range);
/* Whether it is the time between two calls of the profiler's step(). */
bool names_profiler_step(const char *range);

/* Whether a DataLoader takes a batch from its workers here, as opposed to making one itself. */
bool receives_from_workers(struct stack_part route);
/* Whether it asks a worker for the shared memory of a batch that the worker has finished. */
bool fetches_ready_batch(struct stack_part route);
bool starts_or_stops_workers(struct stack_part route);
bool indexes_tensor_dataset(struct stack_part route);

/* The allocator of pinned memory asks whether a buffer is free, and takes another if it is not. */
bool looks_for_free_buffer(struct stack_part route);

/* Whether it is Triton's do_bench(), with which autotuners time their candidates. */
bool runs_benchmark(const struct trace *t, uint32_t frame);

/* backward() hands its work to threads of autograd's own, whose stacks have no Python line. */
bool is_autograd_thread(const struct trace *t, uint32_t thread);
bool is_in_autograd(struct stack_part route);
/* backward() makes its first gradient on the caller's thread, unless it is given one. */
bool makes_first_gradient(struct stack_part route);
/* Allocated: the node of the backward pass that a stack is in, such as IndexBackward0, or NULL. */
char *autograd_node(const struct trace *t, uint32_t stack);
/* Allocated: the node that this very frame runs, or NULL. */
char *own_autograd_node(const struct trace *t, uint32_t frame);
/* The outermost function of autograd's threads. */
bool is_autograd_loop(const char *function);

/* Whether a frame is the entry of an operator in C++, or of a node of the backward pass. */
bool is_native_operator(const struct trace *t, uint32_t frame);
/* Some functions stand around every module's forward() or optimiser's step(), and say nothing. */
bool only_passes_on(const char *function);

#endif
