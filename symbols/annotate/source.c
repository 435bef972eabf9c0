#include "symbols/annotate/source.h"

#include "src/base/clock.h"

enum {
	OWN_GAP = 40, /* lines without code that are still shown between two that have some */
	INLINED_GAP = 6,
	TAB_WIDTH = 4,
	MAX_LINE_BYTES = 500,
	MAX_FILES = 256
};

/* The source line of one instruction. `block` is the `order` of the line's block. */
struct line_use {
	struct srcline srcline;
	uint64_t block;
	size_t instruction;
};

struct block {
	const char *file, *inlined; /* interned, so the pointers can be compared */

	/* Blocks are ordered by their first instruction, but the function's own come before inlined ones. */
	uint64_t order;
};

static int compare_uses(const void *left, const void *right)
{
	const struct line_use *const a = left, *const b = right;

	return a->block != b->block ? COMPARE(a->block, b->block) : COMPARE(a->srcline.line, b->srcline.line);
}

static void push_line(struct listing *listing, const struct srcline *srcline, uint32_t number, bool starts_block)
{
	vector_push(&listing->lines, (struct source_line){ .file = srcline->file,
	                                                   .inlined = srcline->inlined,
	                                                   .number = number,
	                                                   .has_code = number == srcline->line,
	                                                   .starts_block = starts_block });
}

static void arrange_lines(struct listing *listing, const struct line_use *uses, size_t count)
{
	for (const struct line_use *use = uses; use < uses + count; use++) {
		const uint32_t last = use > uses && use[-1].block == use->block ? use[-1].srcline.line : 0;
		const bool follows = last && use->srcline.line - last <= (use->srcline.inlined ? INLINED_GAP : OWN_GAP);

		/* Code starts at the brace, and the line before that mostly has the function's name. */
		const uint32_t first = follows ? last + 1 : use->srcline.line - (use == uses && use->srcline.line > 1);
		for (uint32_t number = first; number <= use->srcline.line; number++)
			push_line(listing, &use->srcline, number, !follows && number == first);
		listing->instructions.items[use->instruction].line = (int32_t)listing->lines.count - 1;
	}
}

/* A file in a --source-dir is opened with ptop's rights. A link that leads out of it is followed with the target's. */
static struct held_file *open_below(const char *folder, const char *path, const struct access *access)
{
	AUTO_HELD struct held_file *root = held_file_open_root(folder);
	AUTO_FREE char *whole = easprintf("%s/%s", folder, path);
	struct held_file *const file = root ? held_file_open(OWN_ACCESS, root, path) : NULL;

	return file ? file : locate_open_path(&(struct located_file){ .access = *access }, whole);
}

/*
 * Tries ever shorter ends of the path below each --source-dir, and then the path itself. A relative path starts from
 * ptop's working directory.
 */
static struct held_file *open_source(const char *path, const struct source_search *search)
{
	const struct access *const access = &search->file->access;

	for (size_t i = 0; i < MAX_SOURCE_DIRS && *search->paths->source_dirs[i]; i++) {
		const char *end = path;

		do {
			struct held_file *const file = open_below(search->paths->source_dirs[i], end, access);

			if (file || !*end)
				return file;
		} while ((end = strchr(end + 1, '/')));
	}
	return *path == '/' || access->is_confined ? locate_open_path(search->file, path)
	                                           : held_file_open(access, NULL, path);
}

static const char *intern_text(struct listing *listing, const char *line, size_t length)
{
	char text[MAX_LINE_BYTES + TAB_WIDTH + 1];
	size_t used = 0;

	for (size_t i = 0; i < length && used < MAX_LINE_BYTES; i++) {
		do
			text[used++] = (char)(line[i] == '\t' || line[i] == '\r' || !line[i] ? ' ' : line[i]);
		while (line[i] == '\t' && used % TAB_WIDTH);
	}
	while (used && text[used - 1] == ' ')
		used--;
	text[used] = '\0';
	return strings_intern(&listing->strings, text);
}

char *source_read(const char *path, const struct source_search *search, size_t *size, uint64_t *written_ns)
{
	AUTO_HELD struct held_file *file = open_source(path, search);
	const struct stat *const status = file ? &held_file_status(file)->stat : NULL;

	if (!status || !status->st_size || (uint64_t)status->st_size > MAX_SOURCE_BYTES)
		return NULL;

	char *const bytes = ecalloc((size_t)status->st_size + 2, 1);
	*size = held_file_read(file, bytes, (size_t)status->st_size, 0);
	*written_ns = timespec_ns(status->st_mtim);
	bytes[*size] = '\n';
	return bytes;
}

static bool read_texts(struct listing *listing, const char *file, const struct source_search *search)
{
	size_t size;
	uint64_t written_ns;
	AUTO_FREE char *bytes = source_read(file, search, &size, &written_ns);
	VECTOR(size_t) starts = { 0 };

	if (!bytes)
		return false;
	for (const char *at = bytes; at <= bytes + size; at = (const char *)rawmemchr(at, '\n') + 1)
		vector_push(&starts, (size_t)(at - bytes));
	vector_push(&starts, size + 1);
	vector_for_each(line, &listing->lines)
		if (line->file == file && line->number < starts.count)
			line->text = intern_text(listing, bytes + starts.items[line->number - 1],
			                         starts.items[line->number] - starts.items[line->number - 1] - 1);
	vector_deinit(&starts);
	if (search->built_ns && written_ns > search->built_ns)
		vector_push(&listing->remarks,
		            easprintf("%s is newer than the %s, so its lines may not be the ones that ran.",
		                      basename(file), listing->is_interpreted ? "process" : "binary"));
	return true;
}

static void add_texts(struct listing *listing, const struct source_search *search)
{
	const char *done[MAX_FILES];
	size_t count = 0;

	vector_for_each(line, &listing->lines) {
		bool is_done = !line->starts_block || count == MAX_FILES;

		for (size_t i = 0; i < count && !is_done; i++)
			is_done = done[i] == line->file;
		if (is_done)
			continue;
		done[count++] = line->file;
		if (!read_texts(listing, line->file, search) && count == 1)
			vector_push(&listing->remarks,
			            easprintf("No source: %s is not there, or closed to its program's user. Name a "
			                      "folder that has it with --source-dir.",
			                      line->file));
	}
}

bool source_add_lines(struct listing *listing, const struct srcline *srclines, const struct source_search *search)
{
	VECTOR(struct line_use) uses = { 0 };
	struct map blocks;
	bool added;

	map_init(&blocks, 2 * sizeof(const char *), sizeof(struct block));
	for (size_t i = 0; i < listing->instructions.count; i++) {
		const struct srcline srcline = srclines[i];

		if (!srcline.file)
			continue;

		struct block *const block =
			map_insert(&blocks, &(struct block){ srcline.file, srcline.inlined, 0 }, &added);
		if (added)
			block->order = (uint64_t)(srcline.inlined != NULL) << 32 | i;
		vector_push(&uses, (struct line_use){ srcline, block->order, i });
	}
	vector_sort(&uses, compare_uses);
	arrange_lines(listing, uses.items, uses.count);
	add_texts(listing, search);
	vector_deinit(&uses);
	map_deinit(&blocks);
	return listing->lines.count;
}

void source_list_function(struct listing *listing, const char *file, const struct source_search *search)
{
	const uint32_t before = source_line_at(listing->address);
	const struct srcline srcline = { .file = strings_intern(&listing->strings, file) };

	listing->is_interpreted = true;
	if (!file) {
		vector_push(&listing->remarks, estrdup("It is no function of the program, and has no source."));
		return;
	}
	for (uint32_t i = 1; i < listing->size; i++)
		push_line(listing, &srcline, before + i, i == 1);
	add_texts(listing, search);
	vector_for_each(line, &listing->lines)
		line->has_code = line->text && *line->text;
}
