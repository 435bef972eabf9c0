/* assembly SHAPE: main > outer > hand-written code that has no unwinding rules, for half a second. */
#include "spin.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

enum {
	CANNOT = 77
};

#ifdef __x86_64__
#define FUNCTION(name, body)                                                                                           \
	void name(void);                                                                                               \
	__asm__(".text; .globl " #name "; .type " #name ", @function\n" #name ": " body "\n.size " #name ", . "        \
	        "- " #name)
#define LOOP "mov $1000003, %ecx; 1: imul %eax, %eax; dec %ecx; jnz 1b;"

OPAQUE void leaf(void)
{
	SPIN(1000003);
}

FUNCTION(pushes, "push %rbx; push %rbp; sub $40, %rsp; xor %ebp, %ebp;" LOOP "add $40, %rsp; pop %rbp; pop %rbx; ret");
FUNCTION(aligns, "push %rbx; mov %rsp, %rbx; and $-64, %rsp; sub $128, %rsp;" LOOP "mov %rbx, %rsp; pop %rbx; ret");
FUNCTION(stores, "mov %rsp, %rax; and $-64, %rsp; sub $64, %rsp; mov %rax, 8(%rsp);" LOOP "mov 8(%rsp), %rsp; ret");
FUNCTION(calls, "sub $24, %rsp; call leaf; add $24, %rsp; ret");
FUNCTION(returns, "ret");
FUNCTION(jumps, "push %r12;" LOOP "pop %r12; jmp returns");
FUNCTION(endless, "push %rbx; sub $32, %rsp; 2:" LOOP "jmp 2b");

/* Only running it tells how far it has moved the stack pointer. */
FUNCTION(hides, "mov $64, %edx; sub %rdx, %rsp;" LOOP "add %rdx, %rsp; ret");

/* What looks like its return address is the address of a function. */
FUNCTION(misleads, "lea leaf(%rip), %rax; push %rax; lea 2f(%rip), %rax; jmp *%rax; 2:" LOOP
                   "test %ecx, %ecx; jz 3f; ret; 3: pop %rax; lea returns(%rip), %rax; jmp *%rax");

/* As libraries of coroutines start one: on a new stack, in a stub that calls its function. */
FUNCTION(start_fiber, "call *%rbx; ud2");

OPAQUE static void fiber(void)
{
	for (;;)
		leaf();
}

static char fiber_stack[1 << 16] __attribute__((aligned(16)));

static void switches(void)
{
	__asm__ volatile("mov %0, %%rsp; jmp start_fiber" : : "r"(fiber_stack + sizeof(fiber_stack) / 2), "b"(fiber));
}

static void context(void)
{
#ifdef __GLIBC__
	ucontext_t there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = fiber_stack, .ss_size = sizeof(fiber_stack) };
	there.uc_link = NULL;
	makecontext(&there, fiber, 0);
	setcontext(&there);
#endif
}

OPAQUE static void handler(__attribute__((unused)) int number)
{
	leaf();
	__asm__ volatile("");
}

static void signals(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

static void measures(void)
{
	static char text[1 << 20];

	if (!*text)
		memset(text, 'x', sizeof(text) - 1);
	__asm__ volatile("" : : "r"(strlen(text)) : "memory");
}

/* It keeps a frame pointer, so that following one from its callee would skip it. */
OPAQUE static void *outer(void *work)
{
	for (;;)
		((void (*)(void))work)();
	return NULL;
}

static void threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outer, (void *)measures);
	pthread_join(thread, NULL);
}

static void leave(__attribute__((unused)) int number)
{
	_exit(0);
}

int main(int argc, char **argv)
{
#define SHAPE(name)                                                                                                    \
	{                                                                                                              \
#name, name                                                                                            \
	}
	static const struct {
		const char *name;
		void (*work)(void);
	} shapes[] = { SHAPE(pushes),  SHAPE(aligns),  SHAPE(stores),   SHAPE(calls),    SHAPE(jumps),
		       SHAPE(endless), SHAPE(hides),   SHAPE(misleads), SHAPE(switches), SHAPE(context),
		       SHAPE(signals), SHAPE(threads), SHAPE(measures) };

	signal(SIGPROF, leave);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 300000 }, NULL);
	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(*shapes); i++)
		if (strcmp(argv[1], shapes[i].name) == 0)
			outer((void *)shapes[i].work);
	return 1;
}
#else
int main(void)
{
	return CANNOT;
}
#endif
