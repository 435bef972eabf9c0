/*
 * waiter stuck: three threads block for good, each in its own way, while the main one waits for a child.
 * waiter timed SECONDS: the same, until the child ends after that time.
 * waiter naps: sleeps 0.6 s in long_nap and 0.2 s in short_nap, and prints how long each really took.
 * waiter crowd SECONDS: two threads that never block share one CPU.
 * waiter rally SECONDS: two threads wake each other as fast as they can.
 */
#include "spin.h"

#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>

#define NO_TAIL_CALL __asm__ volatile("")

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];
static double seconds;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

OPAQUE void *take_lock(void *argument)
{
	pthread_mutex_lock(&lock);
	return argument;
}

OPAQUE void *go_to_sleep(void *argument)
{
	sleep(1000);
	return argument;
}

OPAQUE void *read_pipe(void *argument)
{
	char byte;

	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		continue;
	return argument;
}

OPAQUE void *spin(void *argument)
{
	for (const double end = now() + seconds; now() < end;)
		SPIN(20011);
	return argument;
}

static void start(const char *name, void *(*run)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, NULL);
	pthread_setname_np(thread, name);
}

OPAQUE void await_child(void)
{
	wait(NULL);
	NO_TAIL_CALL;
}

static void block(void)
{
	if (!fork()) {
		usleep((useconds_t)(seconds * 1e6));
		_exit(0);
	}
	pthread_mutex_lock(&lock);
	start("locker", take_lock);
	start("sleeper", go_to_sleep);
	start("reader", read_pipe);
	say_ready();
	await_child();
}

OPAQUE void long_nap(void)
{
	usleep(60000);
	NO_TAIL_CALL;
}

OPAQUE void short_nap(void)
{
	usleep(5000);
	NO_TAIL_CALL;
}

static void nap(void)
{
	double in_long = 0, in_short = 0;

	for (int turn = 0; turn < 50; turn++) {
		const double before = now();

		turn % 5 ? short_nap() : long_nap();
		*(turn % 5 ? &in_short : &in_long) += now() - before;
	}
	fprintf(stderr, "%f %f\n", in_long, in_short);
}

static void crowd(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	start("rival", spin);
	spin(NULL);
}

OPAQUE void rally(void)
{
	char byte = 0;

	start("reader", read_pipe);
	say_ready();
	for (const double end = now() + seconds;
	     now() < end && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1;)
		continue;
}

int main(int argc, char **argv)
{
	if (argc < 2 || pipe(there) || pipe(back))
		return 2;
	seconds = argc > 2 ? strtod(argv[2], NULL) : 1000;
	if (strcmp(argv[1], "naps") == 0)
		nap();
	else if (strcmp(argv[1], "crowd") == 0)
		crowd();
	else if (strcmp(argv[1], "rally") == 0)
		rally();
	else
		block();
	return 0;
}
