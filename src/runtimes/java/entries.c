#include "src/runtimes/java/entries.h"

#include "src/base/text.h"
#include "src/runtimes/java/x86_code.h"

enum {
	MAX_CODELETS = 1024,
	SEARCHED_BYTES = 2048
};

static void add_entry(struct java_entries *entries, struct java_reader *reader, uint64_t start, uint64_t size)
{
	uint8_t code[SEARCHED_BYTES];
	const size_t searched = (size_t)MIN(size, sizeof(code));

	if (!unwinder_read(reader->remote, start, code, searched)) {
		reader->failed = true;
		return;
	}

	const size_t offset = java_x86_frame_start(cursor_over(code, searched));
	vector_push(&entries->sorted,
	            (struct java_entry){ start, start + (offset < searched ? offset : size), start + size });
}

/* The interpreter is a row of codelets, each of which begins with its size and a description. */
bool java_entries_read(struct java_entries *entries, struct java_reader reader)
{
	if (entries->sorted.count)
		return true;

	const uint64_t queue = java_read_field(&reader, 0, INTERPRETER_CODE);
	const uint64_t buffer = java_read_field(&reader, queue, QUEUE_BUFFER);
	const uint64_t end = java_read_field(&reader, queue, QUEUE_END);

	for (uint64_t offset = 0, count = 0; offset < end && !reader.failed; count++) {
		const uint64_t size = java_read_field(&reader, buffer + offset, CODELET_SIZE);
		char description[32];

		java_read_text(&reader, java_read_field(&reader, buffer + offset, CODELET_DESCRIPTION), description,
		               sizeof(description));
		reader.failed |= !size || size > end - offset || count == MAX_CODELETS;
		if (!reader.failed && text_starts_with(description, "method entry point"))
			add_entry(entries, &reader, buffer + offset, size);
		offset += size;
	}
	if (reader.failed)
		java_entries_deinit(entries);
	return entries->sorted.count;
}

void java_entries_deinit(struct java_entries *entries)
{
	vector_deinit(&entries->sorted);
}

const struct java_entry *java_entries_find(const struct java_entries *entries, uint64_t address)
{
	const size_t after = vector_upper_bound(&entries->sorted, start, address);

	return after && address < entries->sorted.items[after - 1].end ? &entries->sorted.items[after - 1] : NULL;
}
