// The kernels of x86_64.s, with the same labels and regions.
    .text
    .macro function name
    .globl \name
    .type \name, %function
\name:
    .endm

function chain
    mov x3, #1
# LLVM-MCA-BEGIN chain_loop
chain_loop:
    mul x3, x3, x1
    eor x3, x3, x2
    subs x0, x0, #1
    b.ne chain_loop
# LLVM-MCA-END chain_loop
chain_end:
    ret
    .size chain, . - chain

function division
    mov w2, #0
# LLVM-MCA-BEGIN division_loop
division_loop:
    udiv w3, w0, w1
    add w2, w2, w3
    subs w0, w0, #1
    b.ne division_loop
# LLVM-MCA-END division_loop
division_end:
    ret
    .size division, . - division

function adds
    mov x2, #0
# LLVM-MCA-BEGIN adds_loop
adds_loop:
    .irp register, x2, x3, x4, x5, x6, x7, x8, x9
    add \register, \register, x1
    .endr
    subs x0, x0, #1
    b.ne adds_loop
# LLVM-MCA-END adds_loop
adds_end:
    ret
    .size adds, . - adds

function nested
    fmov d0, xzr
# LLVM-MCA-BEGIN nested_outer
nested_outer:
    mov x3, #0
# LLVM-MCA-BEGIN nested_inner
nested_inner:
    ldr d1, [x2, x3, lsl #3]
    fadd d0, d0, d1
    add x3, x3, #1
    cmp x3, x1
    b.lo nested_inner
# LLVM-MCA-END nested_inner
nested_next:
    add x2, x2, x1, lsl #3
    subs x0, x0, #1
    b.ne nested_outer
# LLVM-MCA-END nested_outer
nested_end:
    ret
    .size nested, . - nested

// As gcc does it: signed bytes that count instructions from a label.
function table
    adrp x8, .Lcases
    add x8, x8, :lo12:.Lcases
# LLVM-MCA-BEGIN table_loop
table_loop:
    ldrb w4, [x1, x0]
    cmp w4, #2
    b.hi table_next
table_jump:
    ldrb w4, [x8, w4, uxtw]
    adr x5, table_next
    add x4, x5, w4, sxtb #2
    br x4
table_hot:
    mul x3, x3, x2
table_next:
    subs x0, x0, #1
    b.ne table_loop
# LLVM-MCA-END table_loop
table_end:
    ret
table_second:
    add x3, x3, #1
table_third:
    lsl x3, x3, #2
    b table_next
    .size table, . - table

    .section .rodata
.Lcases:
    .byte (table_hot - table_next) / 4, (table_second - table_next) / 4, (table_third - table_next) / 4
    .byte (table_end - table_next) / 4  // Past the guard: not a case.
