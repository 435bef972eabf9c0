/* callers MODE SECONDS: in each mode all time is spent below a chain of calls that is known by construction. */
#include "spin.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#define NO_TAIL_CALL __asm__ volatile("")

static char buffer[1 << 16];
static double seconds;
static int fills;
static volatile sig_atomic_t is_done;

OPAQUE void fill(int times)
{
	while (times--) {
		memset(buffer, times, sizeof(buffer));
		__asm__ volatile("" : : "r"(buffer) : "memory");
	}
}

OPAQUE void often(void)
{
	fill(9 * fills);
	NO_TAIL_CALL;
}

OPAQUE void seldom(void)
{
	fill(fills);
	NO_TAIL_CALL;
}

OPAQUE void split(void)
{
	FOR_CPU_SECONDS(seconds) {
		fills = (int)round_length();
		often();
		seldom();
	}
}

OPAQUE void burn(void)
{
	BURN(seconds);
}

/* Nearly all of these two is prologue, epilogue and PLT stub. */
OPAQUE long brief(long a, long b, long c)
{
	const long length = (long)strlen(buffer + (a & 1));

	return (long)strlen(buffer + (b & 1)) * a + length * b + c;
}

OPAQUE void tiny(void)
{
	FOR_CPU_SECONDS(seconds)
		for (long i = 0; i < 20000; i++)
			brief(i, i, i);
}

OPAQUE void vdso(void)
{
	struct timespec time;

	FOR_CPU_SECONDS(seconds)
		for (int i = 0; i < 5000; i++)
			clock_gettime(CLOCK_MONOTONIC, &time);
}

OPAQUE void handler(int number)
{
	burn();
	is_done = number;
}

OPAQUE void interrupted(void)
{
	while (!is_done)
		continue;
}

OPAQUE void signalled(int flags)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	ualarm(5000, 0);
	interrupted();
	NO_TAIL_CALL;
}

OPAQUE void on_own_stack(void)
{
	signalled(0);
	NO_TAIL_CALL;
}

OPAQUE void on_other_stack(void)
{
	static char stack[1 << 17];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	signalled(SA_ONSTACK);
	NO_TAIL_CALL;
}

/* gcc describes such a frame by expressions. */
OPAQUE void realigned(void)
{
	_Alignas(64) char aligned[64];
	char *const sized = alloca(64 + (size_t)is_done);

	__asm__ volatile("" : : "r"(aligned), "r"(sized) : "memory");
	burn();
	NO_TAIL_CALL;
}

OPAQUE void descend(int depth) /* NOLINT(misc-no-recursion) */
{
	volatile char room[200];

	room[0] = 0;
	depth ? descend(depth - 1) : burn();
	room[1] = room[0];
}

OPAQUE void recursive(void)
{
	descend(100);
	NO_TAIL_CALL;
}

static void (*steps[2])(int, uint64_t);

#define STEP(name)                                                                                                     \
	OPAQUE void name(int depth, uint64_t way)                                                                      \
	{                                                                                                              \
		if (depth)                                                                                             \
			steps[way & 1](depth - 1, way >> 1 | way << 63);                                               \
		else                                                                                                   \
			SPIN(20011);                                                                                   \
		NO_TAIL_CALL;                                                                                          \
	}
STEP(left)
STEP(right)

/* Every stack is another, and 100 deep. */
OPAQUE void diverse(void)
{
	uint64_t way = 1;

	steps[0] = left;
	steps[1] = right;
	FOR_CPU_SECONDS(seconds)
		for (int i = 0; i < 16; i++)
			left(100, way = way * 6364136223846793005U + 1442695040888963407U);
}

OPAQUE void *in_thread(void *argument)
{
	burn();
	return argument;
}

OPAQUE void threaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
}

/* Code that keeps a frame pointer and calls its argument. Nothing describes it. */
OPAQUE void generated(void)
{
#ifdef __aarch64__
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif
	char *const page =
		mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void)))page)(burn);
	NO_TAIL_CALL;
}

static inline __attribute__((always_inline)) void inner_inlined(void)
{
	burn();
	NO_TAIL_CALL;
}

static inline __attribute__((always_inline)) void outer_inlined(void)
{
	inner_inlined();
	NO_TAIL_CALL;
}

OPAQUE void inlining(void)
{
	outer_inlined();
}

OPAQUE void before_exec(void)
{
	burn();
	execlp("true", "true", NULL);
}

int main(int argc, char **argv)
{
#define MODE(function)                                                                                                 \
	{                                                                                                              \
#function, function                                                                                    \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { MODE(split),          MODE(tiny),      MODE(vdso),      MODE(on_own_stack),
		      MODE(on_other_stack), MODE(realigned), MODE(recursive), MODE(diverse),
		      MODE(threaded),       MODE(generated), MODE(inlining),  MODE(before_exec) };

	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		seconds = strtod(argv[2], NULL);
		say_ready();
		modes[i].run();
		return 0;
	}
	return 2;
}
