#include "symbols/jit/jit_file.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "src/base/clock.h"
#include "src/base/cursor.h"
#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/demangle.h"

/* File times come from a coarse clock. */
#define FILE_TIME_SLACK_NS (20 * MILLISECOND)

/* An update takes several times the size of its lines in memory until it has been applied. */
#define MAP_BYTES_PER_POLL (8 * MIB)

enum {
	DUMP_MAGIC = 0x4A695444,
	DUMP_HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	LOAD_SIZE = 40, /* before the name */
	TAIL_SIZE = 256
};

void jit_update_deinit(struct jit_update *update)
{
	vector_deinit(&update->functions);
	vector_deinit(&update->names);
	vector_deinit(&update->ranges);
}

static void add_function(struct jit_update *update, struct jit_function function, const char *name, uint64_t time_ns)
{
	if (!function.size || function.size > UINT32_MAX || function.address + function.size < function.address ||
	    !*name)
		return;
	function.name = update->names.count;
	vector_append(&update->names, name, strlen(name) + 1);
	vector_push(&update->ranges, (struct jit_range){ function.address, function.address + function.size,
	                                                 update->functions.count, time_ns, time_ns });
	vector_push(&update->functions, function);
}

static bool read_hexadecimal(char **text, uint64_t *number)
{
	*text += strspn(*text, " \t");
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, text, 16);
	return **text == ' ' || **text == '\t';
}

/* Lines read "7f3a2c001000 1a0 some name", with or without 0x. A name past the limit is cut. */
void jit_file_read_map(struct jit_cursor *cursor, FILE *file, struct jit_update *update)
{
	char line[MAX_SYMBOL_NAME];
	uint64_t offset = cursor->offset;
	size_t length = 0;

	fseeko(file, (off_t)offset, SEEK_SET);

	const uint64_t end = MIN(offset + MAP_BYTES_PER_POLL, MAX_JIT_FILE_BYTES);
	for (int byte; offset < end && (byte = getc_unlocked(file)) != EOF;) {
		struct jit_function function = { 0 };
		char *rest = line;

		offset++;
		if (byte != '\n' && !cursor->skips_line && length < sizeof(line) - 1) {
			line[length++] = (char)byte;
			continue;
		}
		line[length] = '\0';
		if (!cursor->skips_line && read_hexadecimal(&rest, &function.address) &&
		    read_hexadecimal(&rest, &function.size))
			add_function(update, function, text_trim(rest), 0);
		cursor->skips_line = byte != '\n';
		cursor->offset = offset;
		length = 0;
	}
}

static size_t read_at(FILE *file, uint64_t offset, void *bytes, size_t size)
{
	return fseeko(file, (off_t)offset, SEEK_SET) ? 0 : fread(bytes, 1, size, file);
}

/*
 * A load record has the name and then the code. A move record has no name, so code that was loaded in an earlier poll
 * loses its name when it moves.
 */
static void read_record(struct cursor body, uint32_t kind, uint64_t end, uint64_t time_ns, struct jit_update *update)
{
	cursor_take(&body, 16); /* pid, tid and the address of its mapping */

	const uint64_t address = cursor_u64(&body), second = cursor_u64(&body), third = cursor_u64(&body);
	if (body.failed)
		return;
	if (kind == RECORD_LOAD) {
		const size_t left = body.left;
		AUTO_FREE char *name = estrndup(cursor_take(&body, left), left);

		add_function(update, (struct jit_function){ address, second, second < end ? end - second : 0, 0 }, name,
		             time_ns);
		return;
	}
	for (size_t i = update->functions.count, oldest = minus_or_zero(i, 4096); i-- > oldest;) {
		const struct jit_function old = update->functions.items[i];

		if (old.address == address) {
			AUTO_FREE char *name = estrdup(update->names.items + old.name);

			add_function(update, (struct jit_function){ .address = second, .size = third }, name, time_ns);
			return;
		}
	}
	add_function(update, (struct jit_function){ .address = second, .size = third }, "[moved code]", time_ns);
}

static bool read_dump_header(struct jit_cursor *cursor, FILE *file, struct jit_update *update)
{
	uint8_t bytes[DUMP_HEADER_SIZE];
	struct cursor header = cursor_over(bytes, read_at(file, 0, bytes, sizeof(bytes)));
	const uint32_t magic = cursor_u32(&header), version = cursor_u32(&header), size = cursor_u32(&header);

	cursor_take(&header, 20); /* machine, pid and time */
	cursor->has_own_clock = cursor_u64(&header) & 1;
	if (header.failed)
		return false;
	if (magic != DUMP_MAGIC || !version || size < DUMP_HEADER_SIZE)
		update->error = DSO_ERROR_DAMAGED;
	else
		cursor->offset = size;
	return cursor->offset;
}

void jit_file_read_dump(struct jit_cursor *cursor, FILE *file, uint64_t size, struct jit_update *update)
{
	uint8_t bytes[LOAD_SIZE + KIB];

	if (!cursor->offset && !read_dump_header(cursor, file, update))
		return;
	while (update->names.count < MAX_JIT_FILE_BYTES) {
		struct cursor header = cursor_over(bytes, read_at(file, cursor->offset, bytes, RECORD_HEADER_SIZE));
		const uint32_t kind = cursor_u32(&header), length = cursor_u32(&header);
		const uint64_t time_ns = cursor_u64(&header), end = cursor->offset + length;

		if (!header.failed && length < RECORD_HEADER_SIZE)
			update->error = DSO_ERROR_DAMAGED;
		if (header.failed || length < RECORD_HEADER_SIZE || end > size)
			return;
		if (kind == RECORD_LOAD || kind == RECORD_MOVE)
			read_record(cursor_over(bytes,
			                        fread(bytes, 1, MIN(length - RECORD_HEADER_SIZE, sizeof(bytes)), file)),
			            kind, end, cursor->has_own_clock || time_ns > now_ns() ? 0 : time_ns, update);
		cursor->offset = end;
	}
}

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
static int open_map(const struct jit_cursor *cursor, int root_fd, int32_t pid, struct stat *status,
                    enum dso_error *error)
{
	AUTO_FREE char *path = easprintf("/tmp/perf-%d.map", pid);
	AUTO_CLOSE int fd = access_open(&cursor->access, root_fd, path, status);

	if (fd < 0 && errno == EACCES)
		*error = geteuid() ? DSO_ERROR_DENIED : DSO_ERROR_FOREIGN;
	else if (fd < 0)
		*error = dso_error_of_errno(errno, *error);
	if (fd < 0)
		return -1;
	if (written_ns(status) + FILE_TIME_SLACK_NS < cursor->process_start_ns ||
	    (cursor->namespace_pid && status->st_uid && status->st_uid != geteuid() &&
	     status->st_uid != cursor->users[0] && status->st_uid != cursor->users[1])) {
		*error = DSO_ERROR_FOREIGN;
		return -1;
	}
	return take_fd(&fd);
}

static int open_file(struct jit_cursor *cursor, const struct mapping_owner *owner, const char *dump_path,
                     struct stat *status, enum dso_error *error)
{
	AUTO_CLOSE int root_fd = locate_root(owner);
	int fd = -1;

	if (root_fd >= 0 && !cursor->kind && !access_of_task(owner->tid, root_fd, &cursor->access))
		access_of_task(owner->pid, root_fd, &cursor->access);
	if (cursor->kind != JIT_DUMP && root_fd >= 0 && cursor->namespace_pid)
		fd = open_map(cursor, root_fd, cursor->namespace_pid, status, error);
	if (cursor->kind != JIT_DUMP && fd < 0 && (root_fd < 0 || cursor->namespace_pid != owner->pid))
		fd = open_map(cursor, OUR_ROOT, owner->pid, status, error);
	if (fd >= 0)
		cursor->kind = JIT_MAP;
	else if (cursor->kind != JIT_MAP && *dump_path &&
	         (fd = access_open(&cursor->access, root_fd, dump_path, status)) >= 0)
		cursor->kind = JIT_DUMP;
	return fd;
}

static uint64_t hash_tail(FILE *file, uint64_t offset)
{
	uint8_t bytes[TAIL_SIZE];
	const size_t size = (size_t)MIN(offset, sizeof(bytes));

	return hash_bytes(0, bytes, read_at(file, offset - size, bytes, size));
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
	struct stat status;

	cursor->read_ns = now_ns();
	if (!cursor->namespace_pid)
		read_process_info(cursor, owner->pid);

	AUTO_CLOSE int fd = open_file(cursor, owner, dump_path, &status, &update->error);
	AUTO_FCLOSE FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file)
		return;
	take_fd(&fd);
	update->error = DSO_ERROR_NONE;
	if (status.st_ino != cursor->inode || hash_tail(file, cursor->offset) != cursor->tail_hash)
		cursor->offset = cursor->skips_line = false;
	cursor->inode = status.st_ino;

	const uint64_t first_offset = cursor->offset;
	update->is_rewritten = !first_offset && status.st_size;
	update->is_first = !last_poll_ns;
	cursor->is_log = first_offset && (cursor->is_log || written_ns(&status) > cursor->written_ns + SECOND);
	cursor->written_ns = written_ns(&status);
	if (cursor->kind == JIT_DUMP)
		jit_file_read_dump(cursor, file, (uint64_t)status.st_size, update);
	else if ((uint64_t)status.st_size > MAX_JIT_FILE_BYTES)
		update->error = DSO_ERROR_TOO_BIG;
	else
		jit_file_read_map(cursor, file, update);
	if (cursor->kind == JIT_MAP && cursor->offset - first_offset > MAP_BYTES_PER_POLL - MAX_SYMBOL_NAME)
		cursor->read_ns = last_poll_ns; /* the next poll continues this one */
	cursor->tail_hash = hash_tail(file, cursor->offset);
	date_ranges(update, last_poll_ns, fstat(fileno(file), &status) ? now_ns() : written_ns(&status));
	jit_ranges_flatten(&update->ranges);
}
