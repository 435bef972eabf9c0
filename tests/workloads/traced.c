/* A short program with every kind of branch. It needs no C library, so that it can be stepped through from end to end.
 */
static volatile unsigned seed = 1, sum;

static __attribute__((noinline)) void guess(void)
{
	for (int i = 0; i < 20; i++) {
		seed = seed * 1103515245 + 12345;
		if (seed & 0x10000)
			sum += 1; /* the line that is guessed */
	}
}

static __attribute__((noinline)) void descend(unsigned depth)
{
	if (depth)
		descend(depth - 1);
	sum += depth;
}

static __attribute__((noinline)) void call_kernel(long number)
{
	__asm__ volatile("syscall" : "+a"(number) : "D"(0) : "rcx", "r11", "memory");
}

static __attribute__((noinline)) void ask_for_pid(void)
{
	call_kernel(39);
	sum++;
}

void _start(void)
{
	static void (*const volatile functions[])(void) = { guess, guess, ask_for_pid };

	for (unsigned round = 0; round < 30; round++) {
		functions[round % 3]();
		descend(round % 7);
	}
	call_kernel(60);
}
