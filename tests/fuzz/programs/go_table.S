// A seed with a table as Go 1.20 lays it out. The smallest real Go program is too long to be one.
#ifdef __aarch64__
#define UNIT 4
#else
#define UNIT 1
#endif

        .text
        .globl _start
_start:
#ifdef __aarch64__
        str x30, [sp, #-32]!
        stur x29, [sp, #-8]
        sub x29, sp, #8
        str x4, [sp, #8]
        blr x1
#else
        push %rbp
        mov %rsp, %rbp
        and $-16, %rsp
        mov %rdi, 8(%rsp)
        mov 8(%rdi), %rdi
        sub %rdx, %rdi
        mov %rdi, (%rsp)
        call *%rax
#endif
        .org 32
        .ascii "\x0f\x05\xc3\x48\x89\xf4"
        .org 128

        .section .gopclntab, "a"
header: .long 0xfffffff1
        .byte 0, 0, UNIT, 8
        .quad 4, 1, 0, names - header, units - header, files - header, values - header, list - header
names:
name0:  .asciz "runtime.asmcgocall"
name1:  .asciz "runtime.clone"
name2:  .asciz "runtime.asyncPreempt"
name3:  .asciz "runtime.sigreturn"
units:  .long 0
files:  .asciz "main.go"

// Pairs of a change in the value, which starts at -1, and a length.
values: .byte 0
sizes:  .byte 2, 1, 16, 32 / UNIT - 1, 0
zeros:  .byte 2, 32 / UNIT, 0
calls:  .byte 0, 16 / UNIT, 2, 16 / UNIT, 0

list:   .long 0, fields0 - list, 32, fields1 - list, 64, fields2 - list, 96, fields3 - list, 128
        .irp n, 0, 1, 2, 3
fields\n:
        .long 32 * \n, name\n - names, 0, 0, sizes - values, zeros - values, sizes - values, 3, 0, 1
        .byte 0, 2, 0, 4
        .long 0, 0, calls - values, -1, -1, -1, 0
        .endr
inlined:
        .long 0, name1 - names, 4, 7

        .section .noptrdata, "aw"
        .quad header, names
        .org 22 * 8
        .quad _start
        .org 40 * 8
        .quad inlined
