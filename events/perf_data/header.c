#include "events/perf_data/header.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "src/base/file.h"

#define MAX_SECTION_BYTES (512 * MIB)

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	FEATURE_BITS = 256,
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

static const struct {
	const char *magic, *refusal;
} formats[] = {
	{ "PERFILE2", NULL },
	{ "2ELIFREP", "it was recorded on a machine of the other byte order. Open it on such a machine" },
	{ "PERFFILE", "it was recorded by a perf older than 3.2" },
};

bool perf_header_matches(const void *bytes, size_t size)
{
	for (size_t i = 0; size && i < ARRAY_SIZE(formats); i++)
		if (memcmp(bytes, formats[i].magic, MIN(size, (size_t)MAGIC_SIZE)) == 0)
			return true;
	return false;
}

void perf_header_deinit(struct perf_header *header)
{
	recorded_attrs_deinit(&header->attrs);
	perf_sections_deinit(&header->sections);
	vector_deinit(&header->kallsyms);
}

bool perf_header_check_limits(const struct perf_header *header, struct error *error)
{
	return !(header->attrs.is_too_large || header->has_too_many_ids) ||
	       FAIL(error, ERROR_SYSTEM, "it has more than the limit of %d descriptions of events, or of %d counters",
	            MAX_RECORDED_ATTRS, MAX_RECORDED_IDS);
}

static void take_attr(struct perf_header *header, struct cursor body)
{
	struct cursor fields = body;

	cursor_u32(&fields); /* type */

	const struct cursor attr = cursor_split(&body, cursor_u32(&fields));
	recorded_attrs_add(&header->attrs, attr, body);
}

static void take_name(struct perf_header *header, struct cursor body)
{
	const uint64_t what = cursor_u64(&body);
	const struct recorded_attr *const attr = recorded_attrs_find(&header->attrs, cursor_u64(&body));

	if (what == UPDATE_NAME && attr)
		recorded_attrs_set_name(&header->attrs, (size_t)(attr - header->attrs.items), cursor_string(&body));
}

static void take_event_type(struct perf_header *header, struct cursor body)
{
	const uint64_t id = cursor_u64(&body);
	AUTO_FREE char *name = estrndup(body.left ? (const char *)body.next : "", body.left);

	recorded_attrs_name_tracepoint(&header->attrs, id, name);
}

static void take_ids(struct perf_header *header, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count-- && body.left;) {
		const uint64_t attr = cursor_u64(&body);

		recorded_attrs_add_id(&header->attrs, cursor_u64(&body), (size_t)MIN(attr, MAX_RECORDED_ATTRS));
	}
}

/*
 * Collects simpleperf's copy of kallsyms. simpleperf splits records that are too long, and this is the only split
 * record that ptop needs.
 */
static void take_kallsyms(struct perf_header *header, uint32_t type, struct cursor body)
{
	char_vector *const text = &header->kallsyms;

	if (type == SIMPLEPERF_SPLIT && !text->count && cursor_u32(&body) == SIMPLEPERF_KERNEL_SYMBOL) {
		cursor_u32(&body); /* the rest of the inner record's header */
		type = SIMPLEPERF_KERNEL_SYMBOL;
	}
	if (type == SIMPLEPERF_KERNEL_SYMBOL && !text->count)
		cursor_u32(&body); /* the length */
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
		perf_sections_read(&header->sections, &header->attrs, feature, body);
	else if (record->type == RECORD_ATTR)
		take_attr(header, body);
	else if (record->type == RECORD_BUILD_ID)
		perf_sections_add_build_id(&header->sections, record->misc, body);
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

/* Returns the section's bytes, or NULL if it is too large or not within the file. The caller frees them. */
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
	while (attrs.left >= file->attr_size && !header->attrs.is_too_large) {
		const struct cursor attr = cursor_split(&attrs, file->attr_size - sizeof(struct section));
		struct section section;

		cursor_read(&attrs, &section, sizeof(section));

		AUTO_FREE void *ids = read_section(fd, section);
		if (!ids)
			return false;
		header->has_too_many_ids = (id_bytes += section.size) > MAX_RECORDED_IDS * sizeof(uint64_t);
		if (header->has_too_many_ids)
			return true;
		recorded_attrs_add(&header->attrs, attr, cursor_over(ids, (size_t)section.size));
	}
	return header->attrs.count;
}

/* Reads the feature sections. The table of their offsets follows the records. */
static void read_features(struct perf_header *header, int fd, const struct file_header *file)
{
	struct section table_entry = { file->data.offset + file->data.size, sizeof(struct section) };

	for (uint64_t feature = 0; feature < FEATURE_BITS; feature++) {
		if (!(file->features[feature / 64] >> feature % 64 & 1))
			continue;

		AUTO_FREE struct section *section =
			perf_feature_is_used(feature) ? read_section(fd, table_entry) : NULL;
		AUTO_FREE void *bytes = section ? read_section(fd, *section) : NULL;

		if (bytes)
			perf_sections_read(&header->sections, &header->attrs, feature,
			                   cursor_over(bytes, (size_t)section->size));
		header->is_unfinished |= !bytes && perf_feature_is_used(feature);
		table_entry.offset += sizeof(struct section);
	}
}

/* Copies a file that arrives through a pipe to a temporary file. The sections at its end are needed first. */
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
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].refusal && memcmp(file->magic, formats[i].magic, MAGIC_SIZE) == 0)
			return FAIL(error, ERROR_SYSTEM, "%s", formats[i].refusal);
	if (size < PIPE_HEADER_SIZE && perf_header_matches(file->magic, size))
		return FAIL(error, ERROR_SYSTEM, "it is cut short within its header");
	return perf_header_matches(file->magic, size) || FAIL(error, ERROR_SYSTEM, "it is no perf.data recording");
}

bool perf_header_read(struct perf_header *header, int *fd, struct error *error)
{
	struct file_header file = { 0 };

	*header = (struct perf_header){ .data_size = SIZE_UNKNOWN };
	recorded_attrs_init(&header->attrs);
	perf_sections_init(&header->sections);
	if (!read_start(*fd, &file, error))
		return false;
	if (file.size == PIPE_HEADER_SIZE)
		return true;
	if (!make_seekable(fd, &file, error))
		return false;

	const size_t size = (size_t)MIN(file.size, sizeof(file));
	if (size < offsetof(struct file_header, features) || pread(*fd, &file, size, 0) != (ssize_t)size ||
	    !read_attrs(header, *fd, &file) || file.data.offset > INT64_MAX ||
	    lseek(*fd, (off_t)file.data.offset, SEEK_SET) < 0)
		return FAIL(error, ERROR_SYSTEM, "its header is damaged or cut short");

	/* perf writes the data size and the feature sections only when it exits. */
	header->is_unfinished = !file.data.size;
	if (file.data.size) {
		header->data_size = MIN(file.data.size, SIZE_UNKNOWN - 1);
		read_features(header, *fd, &file);
	}
	return true;
}
