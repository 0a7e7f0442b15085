// `fix_ending exit|_exit|exec` leaves that way, while only a free has waited for a late fault.
#include <cstring>
#include <unistd.h>

__global__ void fault_after(long long cycles, int *nowhere)
{
    for (long long from = clock64(); clock64() - from < cycles;)
        continue;
    *nowhere = 1;
}

int main(int, char **argv)
{
    void *scratch;
    cudaMalloc(&scratch, 64);
    fault_after<<<1, 1>>>(400000000, nullptr);
    cudaFree(scratch);
    if (!strcmp(argv[1], "_exit"))
        _exit(0);
    if (!strcmp(argv[1], "exec"))
        execlp("true", "true", nullptr);
}
