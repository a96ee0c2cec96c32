# Five kernels whose structure is known. A label starts each basic block, and none stands elsewhere. Each marked
# region is one iteration of the loop whose header it is named after, for llvm-mca.
    .text
    .macro function name
    .globl \name
    .type \name, @function
\name:
    .endm

function chain
    mov $1, %eax
# LLVM-MCA-BEGIN chain_loop
chain_loop:
    imul %rsi, %rax
    add %rdx, %rax
    dec %rdi
    jne chain_loop
# LLVM-MCA-END chain_loop
chain_end:
    ret
    .size chain, . - chain

function division
    xor %ecx, %ecx
# LLVM-MCA-BEGIN division_loop
division_loop:
    mov %edi, %eax
    xor %edx, %edx
    div %esi
    add %eax, %ecx
    dec %edi
    jne division_loop
# LLVM-MCA-END division_loop
division_end:
    ret
    .size division, . - division

function adds
    xor %eax, %eax
# LLVM-MCA-BEGIN adds_loop
adds_loop:
    .irp register, rax, rcx, rdx, r8, r9, r10, r11
    add %rsi, %\register
    .endr
    dec %rdi
    jne adds_loop
# LLVM-MCA-END adds_loop
adds_end:
    ret
    .size adds, . - adds

function nested
    xorps %xmm0, %xmm0
# LLVM-MCA-BEGIN nested_outer
nested_outer:
    xor %eax, %eax
# LLVM-MCA-BEGIN nested_inner
nested_inner:
    addsd (%rdx,%rax,8), %xmm0
    inc %rax
    cmp %rsi, %rax
    jb nested_inner
# LLVM-MCA-END nested_inner
nested_next:
    lea (%rdx,%rsi,8), %rdx
    dec %rdi
    jne nested_outer
# LLVM-MCA-END nested_outer
nested_end:
    ret
    .size nested, . - nested

function table
    lea .Lcases(%rip), %r8
# LLVM-MCA-BEGIN table_loop
table_loop:
    movzbl (%rsi,%rdi), %ecx
    cmp $2, %ecx
    ja table_next
table_jump:
    movslq (%r8,%rcx,4), %rcx
    add %r8, %rcx
    jmp *%rcx
table_hot:
    imul %rdx, %rax
table_next:
    dec %rdi
    jne table_loop
# LLVM-MCA-END table_loop
table_end:
    ret
table_second:
    inc %rax
table_third:
    shl $2, %rax
    jmp table_next
    .size table, . - table

    .section .rodata
.Lcases:
    .long table_hot - .Lcases, table_second - .Lcases, table_third - .Lcases
    .long table_end - .Lcases  # Past the guard: not a case.
