# Symbols as assembly leaves them. Never run.
        .text
        .globl  work, __work, sizeless, after_gap
        .type   work, @function
        .type   __work, @function
        .type   w, @function
        .type   sizeless, @function
        .type   after_gap, @function
w:
__work:
work:   .skip   8
label:  .skip   8
        .size   w, 16
        .size   __work, 16
        .size   work, 16
        .skip   16
after_gap:
        .skip   16
        .size   after_gap, 16
sizeless:
        .skip   16
private:
        .skip   16
        .section .note.GNU-stack, "", @progbits
