# The tests look rules up at these symbols. Plain labels have no type, so they tell the analysis nothing.
.macro function name
  .p2align 4
  .globl \name
  .type \name, @function
\name:
.endm

.section .note.GNU-stack, "", @progbits
.text
