/* Prints the samples and calls of a recording, one to a line, with tabs between the fields: "call"
 * or the state's number, the flags, the thread's name, the time, and the frames from the innermost.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "load/load.h"

static void print_rest(const struct trace *t, uint16_t thread, int64_t at_ns, uint32_t stack)
{
    printf("\t%s\t%" PRId64, trace_text(t, t->threads.at[thread].name), at_ns);

    for (; stack; stack = t->frames.at[stack].outer) {
        const struct frame *frame = &t->frames.at[stack];
        printf("\t%s@%s:%u", trace_text(t, frame->function), base_name(trace_text(t, frame->file)),
               frame->line);
    }
    putchar('\n');
}

static bool print_trace(struct trace *t, void *closure, struct error *err)
{
    (void)closure;
    (void)err;

    for (uint32_t i = 0; i < t->samples.count; i++) {
        const struct sample *sample = &t->samples.at[i];
        printf("%u\t%u", sample->state, sample->flags);
        print_rest(t, sample->thread, sample->start_ns, sample->stack);
    }

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        printf("call\t0");
        print_rest(t, call->thread, call->start_ns, call->stack);
    }

    trace_close(t);
    return true;
}

int main(int argc, char **argv)
{
    struct error err;

    if (load_file(argv[argc - 1], NULL, print_trace, NULL, &err))
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return 2;
}
