/* The stand-in driver's graphs that are built node by node. Each is a chain of kernels. */
#include "driver.h"

enum { MAX_NODES = 256 };

struct CUgraphNode_st {
    struct task task;
};

/* A graph, and also an executable one, which is a copy. */
struct chain {
    const struct chain *original;
    size_t count;
    struct CUgraphNode_st nodes[MAX_NODES];
};

static struct task task_of(const CUDA_KERNEL_NODE_PARAMS *node)
{
    return *(const struct task *)node->kernelParams[0];
}

static CUresult add_node(CUgraphNode *made, struct chain *chain, const CUgraphNode *after,
                         size_t after_count, const CUDA_KERNEL_NODE_PARAMS *node)
{
    bool follows_last = after_count == 1 && *after + 1 == &chain->nodes[chain->count];
    if (chain->count == MAX_NODES || (chain->count > 0 && !follows_last))
        return CUDA_ERROR_NOT_SUPPORTED;

    chain->nodes[chain->count].task = task_of(node);
    return ANSWER(made, &chain->nodes[chain->count++]);
}

static CUresult instantiate(CUgraphExec *made, const struct chain *chain)
{
    struct chain *copy = memcpy(zeroed(sizeof *chain), chain, sizeof *chain);

    copy->original = chain;
    *made = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

static CUresult set_node(struct chain *chain, CUgraphNode which,
                         const CUDA_KERNEL_NODE_PARAMS *node)
{
    chain->nodes[which - chain->original->nodes].task = task_of(node);
    return CUDA_SUCCESS;
}

static CUresult launch_chain(const struct chain *chain, CUstream stream)
{
    for (size_t i = 0; i < chain->count; i++)
        submit(stream, (struct op){.task = chain->nodes[i].task}, NULL);
    return CUDA_SUCCESS;
}

/* clang-format off */
API(cuGraphCreate, DRIVER, (CUgraph *phGraph, unsigned flags), (phGraph, flags),
    (*phGraph = zeroed(sizeof(struct chain)), CUDA_SUCCESS))
API(cuGraphAddKernelNode_v2, CONTEXT,
    (CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
     size_t numDependencies, const CUDA_KERNEL_NODE_PARAMS *nodeParams),
    (phGraphNode, hGraph, dependencies, numDependencies, nodeParams),
    add_node(phGraphNode, (struct chain *)hGraph, dependencies, numDependencies, nodeParams))
API(cuGraphInstantiateWithFlags, CONTEXT,
    (CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags),
    (phGraphExec, hGraph, flags), instantiate(phGraphExec, (struct chain *)hGraph))
API(cuGraphExecKernelNodeSetParams_v2, CONTEXT,
    (CUgraphExec hGraphExec, CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams),
    (hGraphExec, hNode, nodeParams), set_node((struct chain *)hGraphExec, hNode, nodeParams))
TWINS(cuGraphLaunch, _ptsz, (CUgraphExec hGraphExec, CUstream hStream), (hGraphExec, hStream),
    launch_chain((struct chain *)hGraphExec, STREAM))
API(cuGraphExecDestroy, DRIVER, (CUgraphExec hGraphExec), (hGraphExec),
    (free(hGraphExec), CUDA_SUCCESS))
API(cuGraphDestroy, DRIVER, (CUgraph hGraph), (hGraph), (free(hGraph), CUDA_SUCCESS))
/* clang-format on */
