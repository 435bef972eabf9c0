/*
 * service MODE SECONDS: what servers do, and steady loops do not. `lead` has a quarter of the work and `follow` the
 * rest.
 *
 *   pool            follow runs in one of 1,000 threads that live on
 *   fork, thread    follow runs in a new process, or a new thread
 *   naps WORK NAP   both together work for so many microseconds, and then sleep
 *   step HZ         both are locked to the clock, with so many rounds a second
 *   packets         neither: it sends datagrams to itself on the loopback device
 *
 * At its end it writes the file `truth`: the seconds in lead, those in follow, and all its CPU time.
 */
#include "spin.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	POOL = 1000,
	STEP = 5000
};

static struct {
	double in_lead, in_follow;
	unsigned long length;
} * shared;

static sem_t turns[POOL], done;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

OPAQUE void lead(unsigned long length)
{
	SPIN(length);
}

OPAQUE void follow(unsigned long length)
{
	SPIN(length);
}

/* Returns when it has ended. */
static double run(void (*function)(unsigned long), unsigned long length)
{
	const double began = now();

	function(length);

	const double ended = now();
	*(function == lead ? &shared->in_lead : &shared->in_follow) += ended - began;
	return ended;
}

static void *run_follow(void *argument)
{
	run(follow, 3 * shared->length);
	return argument;
}

static void *serve(void *turn)
{
	while (!sem_wait(turn) && shared->length) {
		run_follow(NULL);
		sem_post(&done);
	}
	return NULL;
}

static void hand_over(const char *mode, double seconds)
{
	const unsigned long unit = *mode == 'f' ? 25000 : *mode == 't' ? 4000 : 2000;
	pthread_t thread, pool[POOL];

	for (int i = 0; *mode == 'p' && i < POOL; i++)
		pthread_create(&pool[i], NULL, serve, &turns[i]);
	say_ready();

	const double end = now() + seconds;
	for (unsigned turn = 0; now() < end; turn++) {
		run(lead, shared->length = unit * round_length());
		if (*mode == 'p') {
			sem_post(&turns[turn % POOL]);
			sem_wait(&done);
		} else if (*mode == 't') {
			pthread_create(&thread, NULL, run_follow, NULL);
			pthread_join(thread, NULL);
		} else if (fork()) {
			wait(NULL);
		} else {
			run_follow(NULL);
			_exit(0);
		}
	}
	shared->length = 0; /* the pool ends now, so that the time that this takes is in the truth */
	for (int i = 0; *mode == 'p' && i < POOL; i++) {
		sem_post(&turns[i]);
		pthread_join(pool[i], NULL);
	}
}

static void nap(double seconds, double work, useconds_t microseconds)
{
	const unsigned long trial = 1000003;
	const double began = cpu_seconds();

	run(lead, trial);
	run(follow, 3 * trial);

	const unsigned long length = (unsigned long)((double)trial * work / (cpu_seconds() - began));
	say_ready();
	for (const double end = now() + seconds; now() < end; usleep(microseconds)) {
		run(lead, length);
		run(follow, 3 * length);
	}
}

static void keep_step(double seconds, double rate)
{
	const double began = now();

	say_ready();
	for (double time = 0; time < seconds;) {
		const double phase = time * rate - (double)(long)(time * rate);

		time = run(phase < 0.25 ? lead : follow, STEP) - began;
	}
}

static int send_packets(double seconds)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(self);
	const int in = socket(AF_INET, SOCK_DGRAM, 0), out = socket(AF_INET, SOCK_DGRAM, 0);
	static const char packet[1400];

	if (bind(in, (void *)&self, size) || getsockname(in, (void *)&self, &size) || connect(out, (void *)&self, size))
		return 1;
	say_ready();
	for (const double end = now() + seconds; now() < end;)
		send(out, packet, sizeof(packet), 0);
	return 0;
}

static double used(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (argc < 3)
		return 2;

	const double seconds = strtod(argv[2], NULL);
	if (strcmp(argv[1], "packets") == 0)
		return send_packets(seconds);
	if (strcmp(argv[1], "naps") == 0 && argc == 5)
		nap(seconds, strtod(argv[3], NULL) / 1e6, (useconds_t)strtoul(argv[4], NULL, 10));
	else if (strcmp(argv[1], "step") == 0 && argc == 4)
		keep_step(seconds, strtod(argv[3], NULL));
	else
		hand_over(argv[1], seconds);

	FILE *const truth = fopen("truth", "w");
	if (!truth)
		return 1;
	fprintf(truth, "%f %f %f\n", shared->in_lead, shared->in_follow, used(RUSAGE_SELF) + used(RUSAGE_CHILDREN));
	return fclose(truth);
}
