/* wide SECONDS: FUNCTIONS equally hot functions, wide_0 and on. They are in assembly, which takes no time to build. */
#include "spin.h"

#ifndef FUNCTIONS
#define FUNCTIONS 10000
#endif

#define TEXT(number) #number
#define TEXT_OF(number) TEXT(number)

#if defined(__x86_64__)
#define BODY "mov $300, %eax\n 1: imul %rdx, %rdx\n add $3, %rdx\n imul %rdx, %rdx\n dec %eax\n jnz 1b\n"
#elif defined(__aarch64__)
#define BODY "mov w0, 300\n 1: mul x1, x1, x1\n add x1, x1, 3\n mul x1, x1, x1\n subs w0, w0, 1\n b.ne 1b\n"
#else
#error "no code for this machine"
#endif

/* Each runs into the next. */
__asm__(".text\n .macro function\n .type wide_\\@, %function\n wide_\\@:\n" BODY ".balign 32\n"
        ".size wide_\\@, . - wide_\\@\n .endm\n .globl run_all\n .balign 32\n run_all:\n"
        ".rept " TEXT_OF(FUNCTIONS) "\n function\n .endr\n ret\n");

void run_all(void);

int main(int argc, char **argv)
{
	say_ready();
	FOR_CPU_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
		run_all();
}
