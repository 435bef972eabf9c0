/* tasks MODE [ARG]: ways of having threads and children. The modes are in the table at the end. */
#include "spin.h"

#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	LONG = 60
};

OPAQUE static void big_work(double seconds)
{
	BURN(seconds);
}

OPAQUE static void small_work(double seconds)
{
	BURN(seconds);
}

static double unit = LONG;

static void *big(void *name)
{
	pthread_setname_np(pthread_self(), name ? name : "big");
	big_work(3 * unit);
	return NULL;
}

static void *small(void *name)
{
	pthread_setname_np(pthread_self(), name ? name : "small");
	small_work(unit);
	return NULL;
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

static void *brief(void *unused)
{
	SPIN(500003);
	return unused;
}

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 18);
	if (pthread_create(&thread, &attributes, run, argument))
		exit(1);
	return thread;
}

/* Two threads, named after they start, do 75% and 25% of the work. */
static void pair(char *seconds)
{
	unit = strtod(seconds, NULL) / 4;

	const pthread_t first = start(big, NULL), second = start(small, NULL);
	usleep(50000);
	say_ready();
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

/* The main thread exits, and another with this name works on. */
static void orphan(char *name)
{
	start(big, name);
	usleep(50000);
	say_ready();
	pthread_exit(NULL);
}

/* So many threads sleep, while short ones come and go. */
static void crowd(char *count)
{
	for (long left = strtol(count, NULL, 10); left; left--)
		start(rest, NULL);
	say_ready();
	for (const time_t end = time(NULL) + LONG; time(NULL) < end;)
		pthread_join(start(brief, NULL), NULL);
}

/* It works a little itself, then in a thread, then in a child. */
static void family(char *seconds)
{
	unit = strtod(seconds, NULL);
	SPIN(50000000);
	pthread_join(start(small, NULL), NULL);
	if (fork() == 0) {
		big_work(unit);
		_exit(0);
	}
	wait(NULL);
}

/* Two children with one pid, one after the other, do 75% and 25% of the work. */
static void reuse(char *seconds)
{
	pid_t pid = fork();

	unit = strtod(seconds, NULL) / 4;
	if (pid == 0)
		_exit(big(NULL) != NULL);
	wait(NULL);

	struct clone_args arguments = { .exit_signal = SIGCHLD, .set_tid = (unsigned long)&pid, .set_tid_size = 1 };
	const long again = syscall(SYS_clone3, &arguments, sizeof(arguments));
	if (again == 0) {
		small_work(unit);
		_exit(0);
	}
	exit(again == pid && wait(NULL) == pid ? 0 : 77);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char *argument);
	} modes[] = {
		{ "pair", pair }, { "orphan", orphan }, { "crowd", crowd }, { "family", family }, { "reuse", reuse }
	};

	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(modes[0]); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run(argv[2]);
	return 0;
}
