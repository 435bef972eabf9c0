/*
 * What a row says of a process beside its name: its parent, its start and end, and its command line. Task labels point
 * to these. Unlike a label they change, as they are often learnt after the first sample.
 */
#pragma once

#include "src/base/vector.h"

#define UNKNOWN_TIME INT64_MIN
#define NOT_ENDED INT64_MAX
#define MAX_LIFETIME_NS (INT64_MAX / 2) /* no run time that is shown is further from 0 */

enum {
	MAX_COMMAND_LINE = 4096 /* in bytes, with the terminator */
};

/* Times are clock times, and in an archive run times. They are negative before that scale begins. */
struct lifetime {
	int64_t start_ns, end_ns; /* either may be UNKNOWN_TIME, and the end NOT_ENDED */
	int32_t ppid;             /* negative if unknown */
	bool is_marked;
};

#define UNKNOWN_LIFETIME ((struct lifetime){ UNKNOWN_TIME, NOT_ENDED, -1, false })

/* Moves a start or an end to another time scale. One that is unknown, or far from 0, becomes UNKNOWN_TIME. */
static inline int64_t lifetime_shift(int64_t time_ns, int64_t shift_ns)
{
	return time_ns < -MAX_LIFETIME_NS || time_ns > MAX_LIFETIME_NS ||
	                       __builtin_add_overflow(time_ns, shift_ns, &time_ns)
	               ? UNKNOWN_TIME
	               : time_ns;
}

/* The arguments of one process from its fork or exec to its next exec. */
struct command_line {
	char *text;                     /* as last read; NULL if it has not been read */
	struct command_line *inherited; /* the parent's, which stands in until a forked child's own is read */
	uint64_t samples;               /* decides which texts are kept when memory is short */
	bool is_marked;
	bool is_current; /* a process of the task table has it */
};

/* A zeroed table is valid and empty. Its objects never move, and are freed by mark and sweep. */
struct process_infos {
	VECTOR(struct lifetime *) lifetimes;
	VECTOR(struct command_line *) command_lines;
	size_t text_bytes;
	bool has_starts, has_texts; /* any has ever been known */
};

void process_infos_deinit(struct process_infos *infos);

struct lifetime *process_infos_add_lifetime(struct process_infos *infos, struct lifetime lifetime);

/* Sets the parent and the start, each unless it is known already. */
void process_infos_set_start(struct process_infos *infos, struct lifetime *lifetime, int32_t ppid, int64_t start_ns);

struct command_line *process_infos_add_command_line(struct process_infos *infos);

static inline void command_line_inherit(struct command_line *line, struct command_line *parent)
{
	line->inherited = parent->inherited ? parent->inherited : parent;
}

/* Copies the text. Returns whether it differs from the last. */
bool process_infos_set_text(struct process_infos *infos, struct command_line *line, const char *text);

size_t process_infos_bytes(const struct process_infos *infos);

/* Keeps both through the next sweep. Either may be NULL. */
void process_info_mark(struct lifetime *lifetime, struct command_line *line);

/*
 * Frees what is not marked, and clears the marks. While the texts take more than `budget` bytes, the programs that have
 * ended lose theirs, those with the fewest samples first.
 */
void process_infos_sweep(struct process_infos *infos, size_t budget);

/* Returns NULL if the text is unknown. `line` may be NULL. The text is valid until the table next changes. */
static inline const char *command_line_text(const struct command_line *line)
{
	return !line ? NULL : line->text || !line->inherited ? line->text : line->inherited->text;
}
