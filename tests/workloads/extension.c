/* A library for script.py to call, and to be called back through. */
void between(void (*function)(void));
void spin(void);

void between(void (*function)(void))
{
	function();
	__asm__ volatile(""); /* no tail call */
}

void spin(void)
{
	for (volatile int i = 0; i < 50000; i++)
		continue;
}
