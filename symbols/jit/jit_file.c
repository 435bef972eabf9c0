#include "symbols/jit/jit_file.h"

#include <ctype.h>

#include "src/base/file.h"
#include "symbols/demangle.h"
#include "symbols/helpers/parser.h"

/* File times come from a coarse clock. */
#define FILE_TIME_SLACK_NS (20 * MILLISECOND)

/* Reads the start time, users and pid of a process, if it is alive. The last NSpid is that of its own namespace. */
static void read_process_info(struct jit_cursor *cursor, int32_t pid)
{
	enum {
		FIELDS_TO_START_TIME = 20
	};
	AUTO_FREE char *status = file_read("/proc/%d/status", pid), *stat = file_read("/proc/%d/stat", pid);
	const char *field = stat ? strrchr(stat, ')') : NULL;
	char *rest;

	for (size_t i = 0; field && i < FIELDS_TO_START_TIME; i++)
		field = strchr(field + 1, ' ');
	if (!status || !field)
		return;

	const uint64_t age_ns = minus_or_zero(clock_read_ns(CLOCK_BOOTTIME),
	                                      strtoull(field, NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
	cursor->process_start_ns = minus_or_zero(now_ns(), age_ns);
	cursor->users[0] = (uint32_t)strtoul(status_field(status, "Uid"), &rest, 10);
	cursor->users[1] = (uint32_t)strtoul(rest, NULL, 10);
	cursor->namespace_pid = pid;
	for (const char *at = status_field(status, "NSpid"); isdigit((unsigned char)*at); at = rest + (*rest == '\t'))
		cursor->namespace_pid = (int32_t)strtol(at, &rest, 10);
}

static uint64_t written_ns(const struct stat *status)
{
	return minus_or_zero(now_ns(), minus_or_zero(clock_read_ns(CLOCK_REALTIME), timespec_ns(status->st_mtim)));
}

/* Anyone can put a file into /tmp, and those of earlier processes with the same pid stay there. */
static struct held_file *open_map(const struct jit_cursor *cursor, const struct held_file *root, int32_t pid,
                                  enum dso_error *error)
{
	AUTO_FREE char *path = easprintf("/tmp/perf-%d.map", pid);
	AUTO_HELD struct held_file *file = held_file_open(&cursor->access, root, path);

	if (!file) {
		*error = errno != EACCES ? dso_error_of_errno(errno, *error)
		         : geteuid()     ? DSO_ERROR_DENIED
		                         : DSO_ERROR_FOREIGN;
		return NULL;
	}

	const struct stat *const status = &held_file_status(file)->stat;
	if (written_ns(status) + FILE_TIME_SLACK_NS < cursor->process_start_ns ||
	    (cursor->namespace_pid && status->st_uid && status->st_uid != geteuid() &&
	     status->st_uid != cursor->users[0] && status->st_uid != cursor->users[1])) {
		*error = DSO_ERROR_FOREIGN;
		return NULL;
	}
	return held_file_take(&file);
}

static struct held_file *open_file(struct jit_cursor *cursor, const struct mapping_owner *owner, const char *dump_path,
                                   enum dso_error *error)
{
	AUTO_HELD struct held_file *root = locate_root(owner);
	struct held_file *file = NULL;

	if (root && !cursor->kind && !locate_access(owner->tid, root, &cursor->access))
		locate_access(owner->pid, root, &cursor->access);
	if (cursor->kind != JIT_DUMP && root && cursor->namespace_pid)
		file = open_map(cursor, root, cursor->namespace_pid, error);
	if (cursor->kind != JIT_DUMP && !file && (!root || cursor->namespace_pid != owner->pid))
		file = open_map(cursor, NULL, owner->pid, error);
	if (file)
		cursor->kind = JIT_MAP;
	else if (cursor->kind != JIT_MAP && *dump_path &&
	         (file = locate_open_path(&(struct located_file){ .root = root, .access = cursor->access }, dump_path)))
		cursor->kind = JIT_DUMP;
	return file;
}

/* It runs in a parser. */
static void serve_update(struct channel *channel, const int *fds)
{
	AUTO_FCLOSE FILE *file = fdopen(dup(*fds), "r");
	const bool is_dump = channel_get_number(channel, true);
	const uint64_t size = channel_get_number(channel, UINT64_MAX);
	struct jit_update update = { 0 };
	struct jit_position position;

	channel_get(channel, &position, sizeof(position));
	if (file)
		jit_format_read(&position, file, is_dump, size, &update);

	const uint64_t numbers[] = { position.offset,        position.tail_hash,  position.skips_line,
		                     position.has_own_clock, update.first_offset, update.error != DSO_ERROR_NONE };
	channel_put(channel, numbers, sizeof(numbers));
	channel_put_vector(channel, &update.functions);
	channel_put_vector(channel, &update.names);
	channel_put_vector(channel, &update.ranges);
	jit_update_deinit(&update);
}

/* Each function has a name, and one range with its bounds. */
static bool is_valid(const struct jit_update *update)
{
	bool ok = update->ranges.count == update->functions.count &&
	          (!update->names.count || !update->names.items[update->names.count - 1]);

	for (size_t i = 0; ok && i < update->ranges.count; i++) {
		const struct jit_function *const function = &update->functions.items[i];
		const struct jit_range *const range = &update->ranges.items[i];

		ok = function->name < update->names.count &&
		     strnlen(update->names.items + function->name, MAX_SYMBOL_NAME) < MAX_SYMBOL_NAME &&
		     function->size <= UINT32_MAX && range->function == i && range->start == function->address &&
		     range->start < range->end && range->end - range->start == function->size &&
		     range->earliest_ns == range->latest_ns;
	}
	return ok;
}

static void parse_update(struct jit_cursor *cursor, const struct held_file *file, uint64_t size,
                         struct jit_update *update)
{
	struct channel *const channel = parser_begin(serve_update, file, NULL);
	struct jit_position position;

	channel_put_number(channel, cursor->kind == JIT_DUMP);
	channel_put_number(channel, size);
	channel_put(channel, &cursor->position, sizeof(cursor->position));
	position.offset = channel_get_number(channel, INT64_MAX);
	position.tail_hash = channel_get_number(channel, UINT64_MAX);
	position.skips_line = channel_get_number(channel, true);
	position.has_own_clock = channel_get_number(channel, true);
	update->first_offset = channel_get_number(channel, position.offset);
	update->error = channel_get_number(channel, true) ? DSO_ERROR_DAMAGED : DSO_ERROR_NONE;
	channel_get_vector(channel, &update->functions, 2 * MAX_JIT_FILE_BYTES);
	channel_get_vector(channel, &update->names, 2 * MAX_JIT_FILE_BYTES);
	channel_get_vector(channel, &update->ranges, 2 * MAX_JIT_FILE_BYTES);
	channel_require(channel, is_valid(update));
	if (parser_end(channel)) {
		cursor->position = position;
		return;
	}
	jit_update_deinit(update);
	update->first_offset = cursor->position.offset;
	update->error = dso_error_of_errno(errno, DSO_ERROR_NO_HELPER);
	cursor->failure = dso_error_is_of_parser(update->error) ? update->error : DSO_ERROR_NONE;
}

/*
 * A map has no times. Its new lines were written after the last poll, and the last of them at the file's modification
 * time.
 */
static void date_ranges(struct jit_update *update, uint64_t last_poll_ns, uint64_t written_at_ns)
{
	const uint64_t latest_ns = MAX(written_at_ns, last_poll_ns);

	vector_for_each(range, &update->ranges) {
		if (range->latest_ns || !last_poll_ns)
			continue;
		range->latest_ns = latest_ns;
		range->earliest_ns =
			range + 1 == update->ranges.items + update->ranges.count ? latest_ns : last_poll_ns;
	}
}

void jit_file_read(struct jit_cursor *cursor, const struct mapping_owner *owner, const char *dump_path,
                   struct jit_update *update)
{
	const uint64_t last_poll_ns = cursor->read_ns;

	cursor->read_ns = now_ns();
	update->error = cursor->failure;
	if (!cursor->namespace_pid)
		read_process_info(cursor, owner->pid);

	AUTO_HELD struct held_file *file = cursor->failure ? NULL : open_file(cursor, owner, dump_path, &update->error);
	if (!file)
		return;

	struct stat status = held_file_status(file)->stat;
	const uint64_t size = (uint64_t)status.st_size;
	update->error = cursor->kind == JIT_MAP && size > MAX_JIT_FILE_BYTES ? DSO_ERROR_TOO_BIG : DSO_ERROR_NONE;
	if (status.st_ino != cursor->inode)
		cursor->position = (struct jit_position){ 0 };
	cursor->inode = status.st_ino;
	update->first_offset = cursor->position.offset;

	/* A file that has not been written to since well before the last poll has nothing new. */
	if (!update->error && (cursor->position.offset != size || written_ns(&status) + SECOND > last_poll_ns))
		parse_update(cursor, file, size, update);
	update->is_rewritten = !update->first_offset && size && !update->error;
	update->is_first = !last_poll_ns;
	cursor->is_log = update->first_offset && (cursor->is_log || written_ns(&status) > cursor->written_ns + SECOND);
	cursor->written_ns = written_ns(&status);
	if (cursor->kind == JIT_MAP &&
	    cursor->position.offset - update->first_offset > MAP_BYTES_PER_POLL - MAX_SYMBOL_NAME)
		cursor->read_ns = last_poll_ns; /* the next poll continues this one */
	if (update->ranges.count)
		date_ranges(update, last_poll_ns, held_file_stat(file, &status) ? written_ns(&status) : now_ns());
	jit_ranges_flatten(&update->ranges);
}
