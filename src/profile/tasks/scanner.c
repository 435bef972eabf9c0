#include "src/profile/tasks/scanner.h"

enum {
	BACKGROUND_BATCH = 32
};

struct scan_job {
	struct job job;
	struct scanner *scanner; /* only `finish` may use this, on the collector's thread */
	VECTOR(struct scan) scans;
};

void scanner_deinit(struct scanner *scanner)
{
	vector_for_each(scan, &scanner->done)
		scan_deinit(scan);
	vector_deinit(&scanner->done);
	vector_deinit(&scanner->background);
}

static void run(struct job *base)
{
	vector_for_each(scan, &((struct scan_job *)base)->scans)
		scan_run(scan);
}

static void destroy(struct job *base)
{
	struct scan_job *const job = (struct scan_job *)base;

	vector_for_each(scan, &job->scans)
		scan_deinit(scan);
	vector_deinit(&job->scans);
	free(job);
}

static void finish(struct job *base)
{
	struct scan_job *const job = (struct scan_job *)base;
	struct scanner *const scanner = job->scanner;

	vector_for_each(scan, &job->scans) {
		size_t index = 0;

		while (index < scanner->done.count && scanner->done.items[index].ended_ns > scan->ended_ns)
			index++;
		vector_splice(&scanner->done, index, 0, scan, 1);
	}
	job->scans.count = 0;
}

static void submit(struct scanner *scanner, const struct job_type *type, const struct scan_request *requests,
                   size_t count)
{
	struct scan_job *const job = ecalloc(1, sizeof(*job));

	job->job.type = type;
	job->scanner = scanner;
	while (count--)
		vector_push(&job->scans, (struct scan){ .request = requests[count] });
	workers_submit(scanner->workers, &job->job);
}

void scanner_ask_all(struct scanner *scanner, const struct scan_request *requests, size_t count)
{
	static const struct job_type type = { run, finish, destroy, JOB_URGENT };

	submit(scanner, &type, requests, count);
}

void scanner_ask(struct scanner *scanner, const struct scan_request *request)
{
	scanner_ask_all(scanner, request, 1);
}

static void submit_background(struct scanner *scanner);

static void finish_batch(struct job *base)
{
	finish(base);
	submit_background(((struct scan_job *)base)->scanner);
}

static void submit_background(struct scanner *scanner)
{
	static const struct job_type type = { run, finish_batch, destroy, JOB_ORDINARY };
	const size_t count = MIN(scanner->background.count, (size_t)BACKGROUND_BATCH);

	scanner->background_is_busy = count;
	scanner->background.count -= count;
	if (count)
		submit(scanner, &type, scanner->background.items + scanner->background.count, count);
}

void scanner_ask_later(struct scanner *scanner, const struct scan_request *request)
{
	vector_push(&scanner->background, *request);
	if (!scanner->background_is_busy)
		submit_background(scanner);
}

bool scanner_take(struct scanner *scanner, uint64_t ended_by_ns, struct scan *scan)
{
	if (!scanner->done.count || scanner->done.items[scanner->done.count - 1].ended_ns > ended_by_ns)
		return false;
	*scan = scanner->done.items[--scanner->done.count];
	return true;
}
