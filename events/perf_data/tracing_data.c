/* The names of a recording's tracepoints, which older pipes have only in the formats that they copy from tracefs. */
#include "events/perf_data/header.h"
#include "src/base/text.h"

void perf_header_name_tracepoint(struct perf_header *header, uint64_t id, const char *name)
{
	vector_for_each(recorded, &header->attrs)
		if (recorded->attr.type == PERF_TYPE_TRACEPOINT && recorded->attr.config == id && !recorded->name)
			recorded->name = perf_header_keep(header, name);
}

static struct cursor take_file(struct cursor *bytes)
{
	const uint64_t size = cursor_u64(bytes);
	const void *const start = cursor_take(bytes, (size_t)MIN(size, SIZE_MAX));

	return cursor_over(start, start ? (size_t)size : 0);
}

/* A format starts with "name: sched_switch\nID: 316\n". */
static void read_formats(struct perf_header *header, const char *system, struct cursor *bytes)
{
	for (uint32_t count = cursor_u32(bytes); count-- && !bytes->failed;) {
		const struct cursor format = take_file(bytes);
		AUTO_FREE char *text =
			estrndup(format.left ? (const char *)format.next : "", MIN(format.left, (size_t)KIB));
		const char *const id = strstr(text, "\nID: ");

		if (!id || !text_starts_with(text, "name: "))
			continue;

		AUTO_FREE char *name = easprintf("%.100s:%.*s", system, (int)strcspn(text + strlen("name: "), "\n"),
		                                 text + strlen("name: "));
		perf_header_name_tracepoint(header, strtoull(id + strlen("\nID: "), NULL, 10), name);
	}
}

void perf_header_read_tracing_data(struct perf_header *header, struct cursor bytes)
{
	cursor_string(&bytes);  /* the magic and the version */
	cursor_take(&bytes, 6); /* the byte order, and the sizes of a long and of a page */
	for (size_t i = 0; i < 2; i++) {
		cursor_string(&bytes); /* header_page, header_event */
		take_file(&bytes);
	}
	read_formats(header, "ftrace", &bytes);
	for (uint32_t count = cursor_u32(&bytes); count-- && !bytes.failed;) {
		const char *const system = cursor_string(&bytes);

		read_formats(header, system, &bytes);
	}
}
