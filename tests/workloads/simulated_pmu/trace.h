/* A PMU that traces. As in the kernel, a piece without room in the AUX area is cut off, which disables its event. */
#pragma once

#include <limits.h>

#include "counters.h"
#include "rings.h"
#include "steps.h"

static void write_piece(struct counter *counter, struct ring *ring, const struct step *step)
{
	struct perf_event_mmap_page *const page = ring->given;
	const uint64_t head = page->aux_head,
		       room = page->aux_size - (head - __atomic_load_n(&page->aux_tail, __ATOMIC_ACQUIRE));
	const uint64_t size = step->address < room ? step->address : room;
	const char *const path = getenv("SIMULATED_TRACE");
	FILE *const file = path ? fopen(path, "re") : NULL;
	struct record record = { .header = { PERF_RECORD_AUX, 0, sizeof(record.header) } };

	if (!file || fseek(file, (long)step->ip, SEEK_SET))
		abort();
	for (uint64_t i = 0; i < size; i++)
		ring->area[(head + i) % page->aux_size] = (uint8_t)getc_unlocked(file);
	fclose(file);
	counter->is_enabled = size == step->address;
	record_put(&record, true, head);
	record_put(&record, true, size);
	record_put(&record, true, counter->is_enabled ? 0 : PERF_AUX_FLAG_TRUNCATED);
	record_put(&record, counter->attr.sample_type & PERF_SAMPLE_TID,
	           (uint64_t)step->tid << 32 | (uint32_t)step->pid);
	record_put(&record, counter->attr.sample_type & PERF_SAMPLE_TIME, step->time_ns);
	record_put(&record, counter->attr.sample_type & PERF_SAMPLE_IDENTIFIER, counter->id);
	ring_write(ring, &record);
	__atomic_store_n(&page->aux_head, head + size, __ATOMIC_RELEASE);
}

/* Writes the filter to SIMULATED_FILTER, with its files' real paths. Returns 0 or the errno. Intel PT takes only
 * ranges. */
static int set_filter(const struct counter *counter, const char *text)
{
	const char *const path = getenv("SIMULATED_FILTER");
	FILE *const log = path ? fopen(path, "we") : NULL;
	char copy[1024], real[PATH_MAX];
	int code = log ? 0 : EIO, count = 0;

	snprintf(copy, sizeof(copy), "%s", text);
	for (char *rest = copy, *file; !code && (file = strsep(&rest, ","));) {
		const char *const range = strsep(&file, "@");

		if (file && !realpath(file, real))
			code = errno;
		else if (++count > machine_value("filters", counter->type, ANY, ANY) ||
		         (machine_has("only-ranges", counter->type) && !strchr(range, '/')))
			code = EOPNOTSUPP;
		else
			fprintf(log, "%s %s\n", range, file ? real : "kernel");
	}
	if (log)
		fclose(log);
	return code;
}
