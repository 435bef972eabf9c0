/* causes MODE [NUMBER]: programs that are slow for a reason that CPU time does not show. */
#include "spin.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>

#define NO_TAIL_CALL __asm__ volatile("")
#define FUNCTION(name) OPAQUE static void *name(__attribute__((unused)) void *unused)

/* A thread that calls `what` once, and blocks in it. */
#define WAITER(name, what)                                                                                             \
	FUNCTION(name)                                                                                                 \
	{                                                                                                              \
		pthread_setname_np(pthread_self(), #name);                                                             \
		return (what) ? NULL : &byte;                                                                          \
	}

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER, idle_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_came = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t turn;
static sem_t tickets;
static int pipe_ends[2], polled_ends[2], client, server, listener, locked_file;
static char byte;
static long number;

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		exit(1);
	return thread;
}

static double seconds_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

WAITER(on_mutex, pthread_mutex_lock(&index_lock))
WAITER(on_rwlock, pthread_rwlock_rdlock(&table_lock))
WAITER(on_condition, pthread_mutex_lock(&idle_lock) || pthread_cond_wait(&work_came, &idle_lock))
WAITER(on_semaphore, sem_wait(&tickets))
WAITER(on_pipe, read(pipe_ends[0], &byte, 1))
WAITER(on_network, read(client, &byte, 1))
WAITER(on_poll, poll(&(struct pollfd){ polled_ends[0], POLLIN, 0 }, 1, -1))
WAITER(on_accept, accept(listener, NULL, NULL))
WAITER(on_file_lock, flock(open("locked", O_RDONLY), LOCK_EX))
WAITER(on_timer, usleep((useconds_t)number * 1000))

static struct sockaddr_in address;

static int connect_to_listener(void)
{
	const int end = socket(AF_INET, SOCK_STREAM, 0);

	if (connect(end, (struct sockaddr *)&address, sizeof(address)))
		exit(1);
	return end;
}

OPAQUE static void release(void)
{
	if (pthread_mutex_unlock(&index_lock) || pthread_rwlock_unlock(&table_lock) ||
	    pthread_cond_signal(&work_came) || sem_post(&tickets) || write(pipe_ends[1], "x", 1) != 1 ||
	    write(server, "x", 1) != 1 || write(polled_ends[1], "x", 1) != 1 || flock(locked_file, LOCK_UN))
		exit(1);
	connect_to_listener();
	NO_TAIL_CALL;
}

FUNCTION(releaser)
{
	pthread_setname_np(pthread_self(), "releaser");
	pthread_mutex_lock(&index_lock);
	pthread_rwlock_wrlock(&table_lock);
	pthread_barrier_wait(&turn);
	usleep((useconds_t)number * 1000);
	release();
	usleep(20000);
	return NULL;
}

OPAQUE static void on_join(pthread_t thread)
{
	pthread_join(thread, NULL);
	NO_TAIL_CALL;
}

/* One thread for each reason waits NUMBER milliseconds, until `release` ends that. The port goes to standard error. */
static void reasons(void)
{
	void *(*const waiters[])(void *) = { on_mutex,   on_rwlock, on_condition, on_semaphore, on_pipe,
		                             on_network, on_poll,   on_accept,    on_file_lock, on_timer };
	socklen_t size = sizeof(address);

	address = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	listener = socket(AF_INET, SOCK_STREAM, 0);
	locked_file = open("locked", O_WRONLY | O_CREAT, 0666);
	if (pipe(pipe_ends) || pipe(polled_ends) || sem_init(&tickets, 0, 0) || flock(locked_file, LOCK_EX) ||
	    bind(listener, (struct sockaddr *)&address, size) || listen(listener, 4) ||
	    getsockname(listener, (struct sockaddr *)&address, &size))
		exit(1);
	client = connect_to_listener();
	server = accept(listener, NULL, NULL);
	fprintf(stderr, "%d\n", ntohs(address.sin_port));

	const pthread_t thread = start(releaser);
	pthread_barrier_wait(&turn);
	for (size_t i = 0; i < sizeof(waiters) / sizeof(*waiters); i++)
		start(waiters[i]);
	say_ready();
	on_join(thread);
}

/* It has no frame while it unlocks, if the compiler makes a jump of that call. */
OPAQUE static void rebuild(void)
{
	pthread_mutex_lock(&index_lock);
	usleep(20000);
	pthread_mutex_unlock(&index_lock);
}

FUNCTION(maintain)
{
	pthread_setname_np(pthread_self(), "maintainer");
	for (;; usleep(3000))
		rebuild();
}

OPAQUE static void lookup(void)
{
	pthread_mutex_lock(&index_lock);
	pthread_mutex_unlock(&index_lock);
	NO_TAIL_CALL;
}

FUNCTION(serve)
{
	for (;; usleep(500))
		lookup();
}

/* NUMBER threads wait in `lookup` for the lock that `rebuild` holds 20 ms at a time. Eight are merely idle. */
static void lock(void)
{
	for (long i = 0; i < 8; i++)
		start(on_condition);
	start(maintain);
	for (long i = 0; i < number; i++)
		start(serve);
	say_ready();
	pause();
}

OPAQUE static void *take_both(void *first)
{
	pthread_setname_np(pthread_self(), first == &index_lock ? "left" : "right");
	pthread_mutex_lock(first);
	pthread_barrier_wait(&turn);
	pthread_mutex_lock(first == &index_lock ? &idle_lock : &index_lock);
	return NULL;
}

static void deadlock(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, take_both, &index_lock);
	pthread_create(&thread, NULL, take_both, &idle_lock);
	say_ready();
	usleep((useconds_t)number * 1000);
}

#define WRITER(name)                                                                                                   \
	OPAQUE static void name(int file)                                                                              \
	{                                                                                                              \
		if (write(file, #name, 1) != 1)                                                                        \
			exit(1);                                                                                       \
	}

WRITER(often)
WRITER(seldom)

FUNCTION(write_log)
{
	const int file = open("/dev/null", O_WRONLY);

	for (long i = 0; i < 4 * number; i++)
		(i % 4 ? often : seldom)(file);
	return NULL;
}

/*
 * In each of two threads, `often` writes 3 * NUMBER times and `seldom` NUMBER times. Then come 1,000 lookups that fail,
 * 5 commits, and 200 sleeps: 198 of 0.1 ms and 2 of 100 ms.
 */
static void calls(void)
{
	const pthread_t thread = start(write_log);
	const int journal = open("j\"o,u\x1b[31mr\nnal\xff", O_WRONLY | O_CREAT, 0666);

	write_log(NULL);
	pthread_join(thread, NULL);
	for (int i = 0; i < 1000; i++)
		if (!access("no-such.conf", F_OK))
			exit(1);
	for (int i = 0; i < 5; i++)
		if (write(journal, "x", 1) != 1 || fsync(journal))
			exit(1);
	for (int i = 0; i < 200; i++)
		usleep(i % 100 ? 100 : 100000);
}

static volatile double phase_end;

#define SPINNER(name)                                                                                                  \
	OPAQUE static void name(void)                                                                                  \
	{                                                                                                              \
		while (seconds_now() < phase_end)                                                                      \
			SPIN(3001)                                                                                     \
	}

SPINNER(alone)
SPINNER(together)

FUNCTION(help)
{
	for (;;) {
		pthread_barrier_wait(&turn);
		together();
		pthread_barrier_wait(&turn);
	}
}

/* NUMBER requests, each with 1 to 3 ms in one thread and as long in two. The seconds of those go to standard error. */
static void requests(void)
{
	double parallel = 0;

	start(help);
	for (long i = 0; i < number; i++) {
		const double length = (double)round_length() / 8000;

		phase_end = seconds_now() + length;
		alone();
		parallel -= seconds_now();
		phase_end = seconds_now() + length;
		pthread_barrier_wait(&turn);
		together();
		pthread_barrier_wait(&turn);
		parallel += seconds_now();
	}
	fprintf(stderr, "%f\n", parallel);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "reasons", reasons },
		      { "lock", lock },
		      { "deadlock", deadlock },
		      { "calls", calls },
		      { "requests", requests } };

	number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_barrier_init(&turn, NULL, 2);
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	return 0;
}
