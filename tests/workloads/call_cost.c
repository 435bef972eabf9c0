/*
 * call_cost write|hand-off COUNT: writes a byte to /dev/null, or hands a turn from one of two threads to the other,
 * that many times. It does so in rounds, and prints to standard error the nanoseconds that each time took in the median
 * round, by the clock and in CPU time. COUNT must be a multiple of 2,000.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	ROUNDS = 1000
};

static sem_t ping, pong;
static int null_fd;

static double nanoseconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void write_bytes(long count)
{
	for (long i = 0; i < count; i++)
		if (write(null_fd, "x", 1) != 1)
			exit(1);
}

static void *answer(void *unused)
{
	while (!sem_wait(&ping))
		sem_post(&pong);
	return unused;
}

static void hand_off(long count)
{
	for (long i = 0; i < count; i += 2)
		if (sem_post(&ping) || sem_wait(&pong))
			exit(1);
}

static int compare(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static double median(double *values)
{
	qsort(values, ROUNDS, sizeof(*values), compare);
	return values[ROUNDS / 2];
}

int main(int argc, char **argv)
{
	double elapsed[ROUNDS], used[ROUNDS];
	pthread_t thread;

	if (argc != 3)
		return 2;

	const long count = strtol(argv[2], NULL, 10) / ROUNDS;
	void (*const work)(long) = strcmp(argv[1], "write") ? hand_off : write_bytes;
	null_fd = open("/dev/null", O_WRONLY);
	if (work == hand_off &&
	    (sem_init(&ping, 0, 0) || sem_init(&pong, 0, 0) || pthread_create(&thread, NULL, answer, NULL)))
		return 1;
	for (int round = 0; round < ROUNDS; round++) {
		const double cpu = nanoseconds(CLOCK_PROCESS_CPUTIME_ID), began = nanoseconds(CLOCK_MONOTONIC);

		work(count);
		elapsed[round] = (nanoseconds(CLOCK_MONOTONIC) - began) / (double)count;
		used[round] = (nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (double)count;
	}
	fprintf(stderr, "each: %.1f %.1f\n", median(elapsed), median(used));
}
