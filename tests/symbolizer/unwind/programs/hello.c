// The smallest program that has start-up files and a PLT.
#include <stdio.h>

#ifdef HUGE_GAP
// Too much code without CFI to analyse. It directly follows the start-up files.
__asm__(".text; .globl huge; .type huge, @function; huge: .fill 4200000, 1, 0xf8; ret");
#endif

int main(void) { return puts("hello") < 0; }
