#include "src/file/folded_read.h"

#include <linux/perf_event.h>

#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/hash.h"
#include "src/base/text.h"

#define MAX_LINE_BYTES (4 * MIB)

enum {
	MAX_LINES = 16000000,
	MAX_FRAMES = 256000000,
	WEIGHT_SCALE = 1000 /* weights are kept in thousandths if any has a fraction */
};

/* The indexes of the archive's DSOs. A frame's suffix, _[k] or _[j] as in flame graph tools, selects one. */
enum folded_dso {
	FOLDED_PLAIN,
	FOLDED_KERNEL,
	FOLDED_JIT
};

struct location_entry {
	uint64_t hash;
	uint32_t index;
};

struct folded_import {
	struct archive *archive;
	struct map locations;
	uint64_t total; /* times WEIGHT_SCALE, as the cells' weights are until add_run */
	bool has_fractions;
	size_t two_weight_lines;
};

/* Returns the trimmed line, or NULL if it is blank or a comment. */
static char *content_of(char *line)
{
	line = text_trim(line + (text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
	return *line && !text_starts_with(line, "# ") && strcmp(line, "#") != 0 ? line : NULL;
}

/* Returns the start of the number that follows white space at the end of a trimmed line, or NULL if there is none. */
static char *find_weight(char *line)
{
	char *start = line + strlen(line);

	while (start > line && strchr("0123456789.", start[-1]))
		start--;
	return start > line && (start[-1] == ' ' || start[-1] == '\t') && *start >= '0' && *start <= '9' &&
	                       strchr(start, '.') == strrchr(start, '.')
	               ? start
	               : NULL;
}

bool folded_matches(const char *text, bool is_truncated)
{
	AUTO_FREE char *copy = estrdup(text);
	size_t good = 0, bad = 0;

	for (char *rest = copy; rest;) {
		char *const line = content_of(strsep(&rest, "\n"));

		if (line && !rest && is_truncated)
			return good > bad || (!bad && strchr(line, ';') && !strchr("{[<", *line));
		if (line)
			++*(find_weight(line) && !strstr(line, " @ 0x") ? &good : &bad);
	}
	return good && good >= bad;
}

static uint32_t location_of(struct folded_import *import, char *frame)
{
	struct archive *const archive = import->archive;
	char *const name = text_trim(frame);
	char *const ending = name + MAX(strlen(name), sizeof("_[k]") - 1) - (sizeof("_[k]") - 1);
	const bool has_ending =
		ending > name && text_starts_with(ending, "_[") && strchr("kjiw", ending[2]) && ending[3] == ']';
	const enum folded_dso dso = !has_ending        ? FOLDED_PLAIN
	                            : ending[2] == 'k' ? FOLDED_KERNEL
	                            : ending[2] == 'j' ? FOLDED_JIT
	                                               : FOLDED_PLAIN;
	bool added;

	if (has_ending)
		*ending = '\0';

	const uint64_t hash = hash_string(dso, name);
	struct location_entry *const entry = map_insert(&import->locations, &hash, &added);
	if (added) {
		const bool is_named = *name && strcmp(name, "[unknown]") != 0;

		entry->index = (uint32_t)archive->locations.count;
		vector_push(&archive->locations, (struct archived_location){ .function = entry->index });
		vector_push(&archive->functions,
		            (struct archived_function){ .dso = dso,
		                                        .name = is_named ? strings_intern(&archive->strings, name)
		                                                         : "[unknown]",
		                                        .is_named = is_named,
		                                        .start = hash,
		                                        .size = is_named });
	}
	return entry->index;
}

static void add_stack(struct folded_import *import, char *frames, uint64_t weight)
{
	struct archive *const archive = import->archive;
	struct archived_stack stack = { .first = (uint32_t)archive->frames.count };
	struct archived_cell cell = {
		.stack = (uint32_t)archive->stacks.count, .cpu = NO_CPU, .role = CELL_WHOLE, .weight = { 1, weight, 0 }
	};

	for (uint32_t count = 0; frames && count <= MAX_STACK_DEPTH; count++) {
		char *const last = strrchr(frames, ';');
		const uint32_t location = location_of(import, last ? last + 1 : frames);

		if (last)
			*last = '\0';
		else
			frames = NULL;
		if (count)
			vector_push(&archive->frames, location);
		else
			cell.location = location;
		stack.depth = count;
	}
	stack.end = frames ? STACK_TOO_DEEP : STACK_COMPLETE;
	vector_push(&archive->stacks, stack);
	vector_push(&archive->cells, cell);
}

/*
 * Parses a weight, times WEIGHT_SCALE, and adds it to the total. Returns false on overflow. strtod would depend on the
 * locale.
 */
static bool parse_weight(struct folded_import *import, char *text, uint64_t *weight)
{
	char *fraction = text;
	uint64_t parts = 0;

	strsep(&fraction, ".");
	for (uint32_t unit = WEIGHT_SCALE / 10; fraction && *fraction && unit; unit /= 10)
		parts += unit * (uint64_t)(*fraction++ - '0');
	import->has_fractions |= parts > 0;
	return text_to_number(text, weight) && !__builtin_mul_overflow(*weight, WEIGHT_SCALE, weight) &&
	       !__builtin_add_overflow(*weight, parts, weight) &&
	       !__builtin_add_overflow(import->total, *weight, &import->total) && import->total <= INT64_MAX;
}

static bool add_line(struct folded_import *import, char *line, size_t number, struct error *error)
{
	char *const weight_text = find_weight(line);
	uint64_t weight;

	if (!weight_text)
		return FAIL(error, ERROR_SYSTEM, "line %zu does not end in a space and a count, as a folded stack does",
		            number);
	weight_text[-1] = '\0';
	if (!parse_weight(import, weight_text, &weight))
		return FAIL(error, ERROR_SYSTEM, "its counts add up to more than the limit of 9 * 10^15");
	line = text_trim(line);
	import->two_weight_lines += find_weight(line) != NULL;
	if (weight)
		add_stack(import, line, weight);
	return import->archive->frames.count <= MAX_FRAMES ||
	       FAIL(error, ERROR_SYSTEM, "it is too large: the limit is 256 million frames");
}

static bool add_lines(struct folded_import *import, FILE *in, struct error *error)
{
	AUTO_FREE char *buffer = emalloc(MAX_LINE_BYTES);
	size_t stacks = 0;

	for (size_t number = 1; fgets(buffer, MAX_LINE_BYTES, in); number++) {
		if (number > MAX_LINES || strlen(buffer) == MAX_LINE_BYTES - 1)
			return FAIL(error, ERROR_SYSTEM, "it is too large: the limits are 16 million lines of 4 MiB");

		char *const line = content_of(buffer);
		stacks += line != NULL;
		if (line && !add_line(import, line, number, error))
			return false;
	}
	if (ferror(in))
		return FAIL(error, ERROR_SYSTEM, "%m");
	return import->two_weight_lines < stacks ||
	       FAIL(error, ERROR_SYSTEM,
	            "each line has two counts, as a difference has. Compare two files with --baseline");
}

/*
 * Adds placeholders for the event, the slice, the task and the DSOs, as the file says neither what was counted, nor for
 * how long, nor in which process.
 */
static void add_run(const struct folded_import *import)
{
	struct archive *const archive = import->archive;
	struct archived_task task = { .labels = { .pid = NO_ID, .tid = NO_ID, .process = 1, .thread = 1 } };

	archive->info = (struct run_info){
		.target = "", .host = "", .step_ns = SECOND, .interval_ns = SECOND, .sees_kernel = true
	};
	metrics_add_builtins(&archive->metrics);
	vector_push(&archive->events, (struct event){ .name = "count",
	                                              .encodings = { { .type = PERF_TYPE_RAW } },
	                                              .encoding_count = 1,
	                                              .rate.period = UINT64_MAX,
	                                              .scale = import->has_fractions ? 1.0 / WEIGHT_SCALE : 0,
	                                              .stacks.mode = STACKS_FP,
	                                              .has_no_samples = true,
	                                              .is_amount = true });
	vector_push(&archive->slices, (struct archived_slice){ .to_ns = SECOND, .events = EVENT_BIT(0) });
	text_copy(task.labels.comm, COMM_SIZE, "[unknown]");
	text_copy(task.labels.process_comm, COMM_SIZE, "[unknown]");
	vector_push(&archive->task_labels, task);
	vector_push(&archive->dsos, (struct archived_dso){ .path = "[unknown]", .kind = DSO_OTHER });
	vector_push(&archive->dsos, (struct archived_dso){ .path = "[kernel]", .kind = DSO_KERNEL });
	vector_push(&archive->dsos, (struct archived_dso){ .path = "[jit]", .kind = DSO_JIT });
	vector_for_each(cell, &archive->cells) {
		cell->weight.sum /= import->has_fractions ? 1 : WEIGHT_SCALE;
		cell->weight.squares = (double)cell->weight.sum * (double)cell->weight.sum;
	}
}

struct archive *folded_read(FILE *in, struct error *error)
{
	struct folded_import import = { .archive = ecalloc(1, sizeof(struct archive)) };

	map_init(&import.locations, sizeof(uint64_t), sizeof(struct location_entry));

	const bool ok = add_lines(&import, in, error);
	map_deinit(&import.locations);
	if (!ok) {
		archive_destroy(import.archive);
		return NULL;
	}
	add_run(&import);
	return import.archive;
}
