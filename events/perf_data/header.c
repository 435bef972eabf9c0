#include "events/perf_data/header.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/base/text.h"

#define MAX_SECTION_BYTES (512 * MIB)

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	FEATURE_BITS = 256,
	MAX_ATTRS = 4096,
	MAX_IDS = 4000000,
	MAX_NAME_BYTES = 1024,
	MISC_BUILD_ID_SIZE = 1 << 15,
	UPDATE_NAME = 2
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	char magic[MAGIC_SIZE];
	uint64_t size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[FEATURE_BITS / 64];
};

struct counter_place {
	uint64_t id;
	size_t attr;
};

struct known_build_id {
	uint64_t path_hash;
	struct build_id id;
};

static const struct {
	const char *magic, *refusal;
} forms[] = {
	{ "PERFILE2", NULL },
	{ "2ELIFREP", "it was recorded on a machine of the other byte order. Open it on such a machine" },
	{ "PERFFILE", "it was recorded by a perf older than 3.2" },
};

bool perf_header_matches(const void *bytes, size_t size)
{
	for (size_t i = 0; size && i < ARRAY_SIZE(forms); i++)
		if (memcmp(bytes, forms[i].magic, MIN(size, (size_t)MAGIC_SIZE)) == 0)
			return true;
	return false;
}

void perf_header_deinit(struct perf_header *header)
{
	vector_deinit(&header->attrs);
	map_deinit(&header->counters);
	map_deinit(&header->build_ids);
	strings_deinit(&header->strings);
	vector_deinit(&header->sockets);
	vector_deinit(&header->symbols[0]);
	vector_deinit(&header->symbols[1]);
	vector_deinit(&header->kallsyms);
}

struct recorded_attr *perf_header_attr(const struct perf_header *header, uint64_t id)
{
	const struct counter_place *const place = map_find(&header->counters, &id);

	return place ? &header->attrs.items[place->attr] : NULL;
}

const char *perf_header_keep(struct perf_header *header, const char *name)
{
	AUTO_FREE char *cut = estrndup(name, MAX_NAME_BYTES);

	return strings_intern(&header->strings, cut);
}

bool perf_header_check_limits(const struct perf_header *header, struct error *error)
{
	return !header->is_too_large ||
	       FAIL(error, ERROR_SYSTEM, "it has more than the limit of %d descriptions of events, or of %d counters",
	            MAX_ATTRS, MAX_IDS);
}

void perf_header_add_id(struct perf_header *header, uint64_t id, size_t attr)
{
	header->is_too_large |= header->counters.count == MAX_IDS && !map_find(&header->counters, &id);
	if (attr < header->attrs.count && !header->is_too_large)
		((struct counter_place *)map_insert(&header->counters, &id, NULL))->attr = attr;
}

struct build_id perf_header_build_id(const struct perf_header *header, const char *path)
{
	const struct known_build_id *const known = map_find(&header->build_ids, &(uint64_t){ hash_string(0, path) });

	return known ? known->id : (struct build_id){ 0 };
}

/* Early versions pad a shorter id with zeros, and do not say how long it is. */
void perf_header_add_build_id(struct perf_header *header, uint16_t misc, struct cursor body)
{
	static const struct build_id none;
	const uint32_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct build_id id = { .size = MAX_BUILD_ID };
	bool added;

	cursor_u32(&body); /* pid */
	cursor_read(&body, id.bytes, MAX_BUILD_ID);

	const uint8_t size = (uint8_t)cursor_u32(&body);
	const char *const path = cursor_string(&body);

	if (misc & MISC_BUILD_ID_SIZE && size < MAX_BUILD_ID)
		memset(id.bytes + size, 0, MAX_BUILD_ID - (id.size = size));
	if (body.failed || mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER ||
	    memcmp(id.bytes, none.bytes, MAX_BUILD_ID) == 0 || header->build_ids.count >= MAX_IDS)
		return;

	/* The kernel's is listed under the vmlinux that perf has found for it. */
	const bool is_kernel = mode == MODE_KERNEL && text_starts_with(basename(path), "vmlinux");
	struct known_build_id *const known = map_insert(
		&header->build_ids, &(uint64_t){ hash_string(0, is_kernel ? "[kernel.kallsyms]" : path) }, &added);
	known->id = added || memcmp(&known->id, &id, sizeof(id)) == 0 ? id : none;
}

/* What an older one lacks is zero, and what a newer one adds is of no use here. */
static void add_attr(struct perf_header *header, struct cursor *bytes, size_t size, struct cursor ids)
{
	struct recorded_attr recorded = { 0 };
	const void *const attr = cursor_take(bytes, size);

	header->is_too_large |= header->attrs.count == MAX_ATTRS;
	if (!attr || size < PERF_ATTR_SIZE_VER0 || header->is_too_large)
		return;
	memcpy(&recorded.attr, attr, MIN(size, sizeof(recorded.attr)));
	recorded.layout = record_layout_of_attr(&recorded.attr);
	vector_push(&header->attrs, recorded);
	while (ids.left >= sizeof(uint64_t))
		perf_header_add_id(header, cursor_u64(&ids), header->attrs.count - 1);
}

static void take_attr(struct perf_header *header, struct cursor body)
{
	struct cursor fields = body, ids = body;

	cursor_u32(&fields); /* type */

	const uint32_t size = cursor_u32(&fields);
	cursor_take(&ids, size);
	add_attr(header, &body, size, ids);
}

static void take_name(struct perf_header *header, struct cursor body)
{
	const uint64_t what = cursor_u64(&body);
	struct recorded_attr *const attr = perf_header_attr(header, cursor_u64(&body));

	if (what == UPDATE_NAME && attr)
		attr->name = perf_header_keep(header, cursor_string(&body));
}

static void take_event_type(struct perf_header *header, struct cursor body)
{
	const uint64_t id = cursor_u64(&body);
	AUTO_FREE char *name = estrndup(body.left ? (const char *)body.next : "", body.left);

	perf_header_name_tracepoint(header, id, name);
}

static void take_ids(struct perf_header *header, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count-- && body.left;) {
		const uint64_t attr = cursor_u64(&body);

		perf_header_add_id(header, cursor_u64(&body), (size_t)MIN(attr, MAX_ATTRS));
	}
}

/* Only the copy of kallsyms is of use among the records that are too long to be one. */
static void take_kallsyms(struct perf_header *header, uint32_t type, struct cursor body)
{
	char_vector *const text = &header->kallsyms;

	if (type == SIMPLEPERF_SPLIT && !text->count && cursor_u32(&body) == SIMPLEPERF_KERNEL_SYMBOL) {
		cursor_u32(&body); /* the rest of its header */
		type = SIMPLEPERF_KERNEL_SYMBOL;
	}
	if (type == SIMPLEPERF_KERNEL_SYMBOL && !text->count)
		cursor_u32(&body); /* its length */
	else if (!text->count || !text->items[text->count - 1])
		return;
	if (type == SIMPLEPERF_SPLIT_END)
		vector_push(text, '\0');
	else if (text->count < MAX_SECTION_BYTES)
		vector_append(text, body.next, body.left);
}

void perf_header_take(struct perf_header *header, const struct perf_event_header *record)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));
	const uint64_t feature = record->type == RECORD_FEATURE ? cursor_u64(&body) : 0;

	if (feature)
		perf_feature_read(header, feature, body);
	else if (record->type == RECORD_ATTR)
		take_attr(header, body);
	else if (record->type == RECORD_BUILD_ID)
		perf_header_add_build_id(header, record->misc, body);
	else if (record->type == RECORD_EVENT_UPDATE)
		take_name(header, body);
	else if (record->type == RECORD_EVENT_TYPE)
		take_event_type(header, body);
	else if (record->type == SIMPLEPERF_EVENT_ID)
		take_ids(header, body);
	else if (record->type == SIMPLEPERF_KERNEL_SYMBOL || record->type == SIMPLEPERF_SPLIT ||
	         record->type == SIMPLEPERF_SPLIT_END)
		take_kallsyms(header, record->type, body);
}

/* To free; NULL unless it lies within the file. */
static void *read_section(int fd, struct section section)
{
	struct stat status;

	if (fstat(fd, &status) || section.size > MAX_SECTION_BYTES || section.offset > (uint64_t)status.st_size ||
	    section.size > (uint64_t)status.st_size - section.offset)
		return NULL;

	void *const bytes = ecalloc((size_t)section.size + 1, 1);
	if (pread(fd, bytes, (size_t)section.size, (off_t)section.offset) == (ssize_t)section.size)
		return bytes;
	free(bytes);
	return NULL;
}

static bool read_attrs(struct perf_header *header, int fd, const struct file_header *file)
{
	AUTO_FREE void *bytes = read_section(fd, file->attrs);
	struct cursor attrs = cursor_over(bytes, (size_t)file->attrs.size);
	uint64_t id_bytes = 0;

	if (!bytes || file->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section))
		return false;
	while (attrs.left >= file->attr_size && !header->is_too_large) {
		const size_t size = (size_t)file->attr_size - sizeof(struct section);
		struct section section;

		memcpy(&section, attrs.next + size, sizeof(section));

		AUTO_FREE void *ids = read_section(fd, section);
		if (!ids)
			return false;
		header->is_too_large = (id_bytes += section.size) > MAX_IDS * sizeof(uint64_t);
		add_attr(header, &attrs, size, cursor_over(ids, (size_t)section.size));
		cursor_take(&attrs, sizeof(section));
	}
	return header->attrs.count || header->is_too_large;
}

/* A table of their sections follows the records. */
static void read_features(struct perf_header *header, int fd, const struct file_header *file)
{
	struct section place = { file->data.offset + file->data.size, sizeof(struct section) };

	for (uint64_t feature = 0; feature < FEATURE_BITS; feature++) {
		if (!(file->features[feature / 64] >> feature % 64 & 1))
			continue;

		AUTO_FREE struct section *section = perf_feature_is_used(feature) ? read_section(fd, place) : NULL;
		AUTO_FREE void *bytes = section ? read_section(fd, *section) : NULL;

		if (bytes)
			perf_feature_read(header, feature, cursor_over(bytes, (size_t)section->size));
		header->lacks_end |= !bytes && perf_feature_is_used(feature);
		place.offset += sizeof(struct section);
	}
}

/* A file has its names at its end, and they are needed first. */
static bool make_seekable(int *fd, const struct file_header *start, struct error *error)
{
	const char *const folder = file_temporary_folder();
	char block[64 * KIB];
	ssize_t length = PIPE_HEADER_SIZE;

	if (lseek(*fd, 0, SEEK_CUR) == PIPE_HEADER_SIZE)
		return true;

	AUTO_FREE char *name = easprintf("%s/ptop-XXXXXX", folder);
	AUTO_CLOSE int copy = mkostemp(name, O_CLOEXEC);

	if (copy >= 0)
		unlink(name);
	memcpy(block, start, PIPE_HEADER_SIZE);
	for (errno = copy < 0 ? errno : ENOSPC;
	     copy >= 0 && length > 0 && write(copy, block, (size_t)length) == length;)
		length = TEMP_FAILURE_RETRY(read(*fd, block, sizeof(block)));
	if (length)
		return FAIL(error, ERROR_SYSTEM, "it needs to be copied to %s first: %m", folder);
	close(*fd);
	*fd = take_fd(&copy);
	return true;
}

static bool read_start(int fd, struct file_header *file, struct error *error)
{
	size_t size = 0;
	ssize_t length = 1;

	while (size < PIPE_HEADER_SIZE &&
	       (length = TEMP_FAILURE_RETRY(read(fd, (char *)file + size, PIPE_HEADER_SIZE - size))) > 0)
		size += (size_t)length;
	if (length < 0)
		return FAIL(error, ERROR_SYSTEM, "%m");
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (forms[i].refusal && memcmp(file->magic, forms[i].magic, MAGIC_SIZE) == 0)
			return FAIL(error, ERROR_SYSTEM, "%s", forms[i].refusal);
	if (size < PIPE_HEADER_SIZE && perf_header_matches(file->magic, size))
		return FAIL(error, ERROR_SYSTEM, "it is cut short within its header");
	return perf_header_matches(file->magic, size) || FAIL(error, ERROR_SYSTEM, "it is no perf.data recording");
}

bool perf_header_read(struct perf_header *header, int *fd, struct error *error)
{
	struct file_header file = { 0 };

	*header = (struct perf_header){ .host = "", .release = "", .machine = MACHINE_HOST, .data_size = SIZE_UNKNOWN };
	map_init(&header->counters, sizeof(uint64_t), sizeof(struct counter_place));
	map_init(&header->build_ids, sizeof(uint64_t), sizeof(struct known_build_id));
	if (!read_start(*fd, &file, error))
		return false;
	header->is_pipe = file.size == PIPE_HEADER_SIZE;
	if (header->is_pipe)
		return true;
	if (!make_seekable(fd, &file, error))
		return false;

	const size_t size = (size_t)MIN(file.size, sizeof(file));
	if (size < offsetof(struct file_header, features) || pread(*fd, &file, size, 0) != (ssize_t)size ||
	    !read_attrs(header, *fd, &file) || file.data.offset > INT64_MAX ||
	    lseek(*fd, (off_t)file.data.offset, SEEK_SET) < 0)
		return FAIL(error, ERROR_SYSTEM, "its header is damaged or cut short");

	/* perf writes the size and the sections when it ends. */
	header->lacks_end = !file.data.size;
	if (file.data.size) {
		header->data_size = MIN(file.data.size, SIZE_UNKNOWN - 1);
		read_features(header, *fd, &file);
	}
	return true;
}
