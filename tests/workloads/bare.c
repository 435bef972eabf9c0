/* A program that needs no C library, so that it builds for 32 bits anywhere. It spins until it is killed. */
__attribute__((noinline)) void narrow(void)
{
	for (volatile unsigned count = 0; count < 1000000;)
		count++;
}

void _start(void)
{
	for (;;)
		narrow();
}
