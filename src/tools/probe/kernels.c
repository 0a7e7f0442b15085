/* The probe's kernels. Each runs as a single thread. */
#include "tools/probe/kernels.h"

const char probe_ptx[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"

    /* The spin kernel. It writes SPIN_RUNNING to *state, spins until *release is set or most_ns
     * have passed, and writes SPIN_ENDED. */
    ".visible .entry hold(.param .u64 release, .param .u64 state, .param .u64 most_ns)\n"
    "{\n"
    "    .reg .u64 %release, %state, %end, %now;\n"
    "    .reg .u32 %word;\n"
    "    .reg .pred %early, %again;\n"
    "    ld.param.u64 %release, [release];\n"
    "    ld.param.u64 %state, [state];\n"
    "    ld.param.u64 %end, [most_ns];\n"
    "    mov.u64 %now, %globaltimer;\n"
    "    add.u64 %end, %end, %now;\n"
    "    st.volatile.u32 [%state], 1;\n"
    "    membar.sys;\n"
    "spin:\n"
    "    ld.volatile.u32 %word, [%release];\n"
    "    mov.u64 %now, %globaltimer;\n"
    "    setp.lt.u64 %early, %now, %end;\n"
    "    setp.eq.and.u32 %again, %word, 0, %early;\n"
    "    @%again bra spin;\n"
    "    st.volatile.u32 [%state], 2;\n"
    "    membar.sys;\n"
    "    ret;\n"
    "}\n"

    /* These two do nothing, the second with large arguments. */
    ".visible .entry empty()\n"
    "{\n"
    "    ret;\n"
    "}\n"

    ".visible .entry wide(.param .align 8 .b8 arguments[4000])\n"
    "{\n"
    "    ret;\n"
    "}\n"

    /* This needs a larger stack than the default 1 KiB. It is given a null pointer and returns at
     * once. The compiler cannot know that, so it has to keep the frame. */
    ".visible .entry deep(.param .u64 words)\n"
    "{\n"
    "    .local .align 8 .b8 frame[2048];\n"
    "    .reg .u64 %words, %frame, %to, %from, %value;\n"
    "    .reg .pred %none;\n"
    "    ld.param.u64 %words, [words];\n"
    "    setp.eq.u64 %none, %words, 0;\n"
    "    @%none ret;\n"
    "    mov.u64 %frame, frame;\n"
    "    ld.u64 %to, [%words];\n"
    "    ld.u64 %from, [%words+8];\n"
    "    add.u64 %to, %to, %frame;\n"
    "    add.u64 %from, %from, %frame;\n"
    "    st.local.u64 [%to], %words;\n"
    "    ld.local.u64 %value, [%from];\n"
    "    st.u64 [%words], %value;\n"
    "    ret;\n"
    "}\n";
