#include "events/perf_data/tracing_data.h"

#include "src/base/text.h"

/* A format starts with "name: sched_switch\nID: 316\n". */
static void read_formats(struct recorded_attrs *attrs, const char *system, struct cursor *bytes)
{
	for (uint32_t count = cursor_u32(bytes); count-- && !bytes->failed;) {
		const struct cursor format = cursor_split(bytes, cursor_u64(bytes));
		AUTO_FREE char *text =
			estrndup(format.left ? (const char *)format.next : "", MIN(format.left, (size_t)KIB));
		const char *const id = strstr(text, "\nID: ");

		if (!id || !text_starts_with(text, "name: "))
			continue;

		AUTO_FREE char *name = easprintf("%.100s:%.*s", system, (int)strcspn(text + strlen("name: "), "\n"),
		                                 text + strlen("name: "));
		recorded_attrs_name_tracepoint(attrs, strtoull(id + strlen("\nID: "), NULL, 10), name);
	}
}

void tracing_data_name_attrs(struct recorded_attrs *attrs, struct cursor bytes)
{
	cursor_string(&bytes);  /* the magic and the version */
	cursor_take(&bytes, 6); /* the byte order, and the sizes of a long and of a page */
	for (size_t i = 0; i < 2; i++) {
		cursor_string(&bytes); /* header_page, header_event */
		cursor_split(&bytes, cursor_u64(&bytes));
	}
	read_formats(attrs, "ftrace", &bytes);
	for (uint32_t count = cursor_u32(&bytes); count-- && !bytes.failed;) {
		const char *const system = cursor_string(&bytes);

		read_formats(attrs, system, &bytes);
	}
}
