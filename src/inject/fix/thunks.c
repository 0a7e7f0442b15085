/* The thunks, for x86-64. r10 and r11 carry no arguments, so they hold the router and the index. */
#include "inject/fix/thunks.h"

#define TEXT(x) #x
#define NUMBER(x) TEXT(x)
#define CALL(name) "exported " #name ", route_driver\n"

/* clang-format off */
__asm__(
    ".pushsection .text\n"

    /* A thunk loads its index and its router, and goes to the shared dispatcher. */
    ".macro thunk router\n"
    "    endbr64\n"
    "    mov $.Lindex, %r11d\n"
    "    lea \\router(%rip), %r10\n"
    "    jmp dispatch\n"
    "    .balign " NUMBER(THUNK_BYTES) "\n"
    "    .set .Lindex, .Lindex + 1\n"
    ".endm\n"
    ".macro exported name, router\n"
    "    .globl \\name\n"
    "    .type \\name, @function\n"
    "\\name:\n"
    "    thunk \\router\n"
    "    .size \\name, " NUMBER(THUNK_BYTES) "\n"
    ".endm\n"

    /* The driver's functions, the spare thunks, and dlsym. */
    ".balign " NUMBER(THUNK_BYTES) "\n"
    ".globl driver_thunks\n"
    ".hidden driver_thunks\n"
    "driver_thunks:\n"
    ".cfi_startproc\n"
    ".set .Lindex, 0\n"
#include "calls.inc"
    ".rept " NUMBER(SPARE_THUNKS) "\n"
    "    thunk route_driver\n"
    ".endr\n"
    "exported dlsym, route_dlsym\n"

    /* Saves the registers that may hold arguments, calls the router, restores them, and jumps. */
    "dispatch:\n"
    "    sub $72, %rsp\n"
    "    .cfi_adjust_cfa_offset 72\n"
    "    mov %rdi, 0(%rsp);  mov %rsi, 8(%rsp);    mov %rdx, 16(%rsp)\n"
    "    mov %rcx, 24(%rsp); mov %r8, 32(%rsp);    mov %r9, 40(%rsp)\n"
    "    mov %rax, 48(%rsp); movq %xmm0, 56(%rsp); movq %xmm1, 64(%rsp)\n"
    "    mov %r11d, %edi;    mov %rsp, %rsi;       mov 72(%rsp), %rdx\n"
    "    call *%r10\n"
    "    mov %rax, %r11\n"
    "    mov 0(%rsp), %rdi;  mov 8(%rsp), %rsi;    mov 16(%rsp), %rdx\n"
    "    mov 24(%rsp), %rcx; mov 32(%rsp), %r8;    mov 40(%rsp), %r9\n"
    "    mov 48(%rsp), %rax; movq 56(%rsp), %xmm0; movq 64(%rsp), %xmm1\n"
    "    add $72, %rsp\n"
    "    .cfi_adjust_cfa_offset -72\n"
    "    jmp *%r11\n"
    ".cfi_endproc\n"
    ".popsection\n");
/* clang-format on */
