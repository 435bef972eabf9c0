#include "src/recorder/retention.h"

enum {
	LEVEL_DIVISOR = 8, /* a level may have this part of the room */
	MAX_FILES_OF_LEVEL = 8640
};

/* What a folder or a file of state takes, and a name in a folder. */
#define OVERHEAD_BYTES (4 * KIB)
#define NAME_BYTES 128

static uint64_t bytes_of(const kept_file_vector *files)
{
	uint64_t bytes = files->count ? OVERHEAD_BYTES : 0;

	vector_for_each(file, files)
		bytes += file->bytes + NAME_BYTES;
	return bytes;
}

static bool is_merged(const struct directory *directory, const struct kept_file *file)
{
	for (uint32_t level = file->level + 1; level < LEVEL_COUNT; level++)
		vector_for_each(coarser, &directory->files[level])
			if (coarser->name.first <= file->name.first && coarser->name.last >= file->name.last)
				return true;
	return false;
}

/* Returns the bytes that are left. */
static uint64_t trim_level(struct directory *directory, uint32_t level, uint64_t oldest_ns, uint64_t max_bytes)
{
	const kept_file_vector *const files = &directory->files[level];

	for (size_t i = files->count; i--;)
		if (files->items[i].name.span.to_ns <= oldest_ns && &files->items[i] != directory_newest(directory, 0))
			directory_remove(directory, level, i);

	uint64_t bytes = bytes_of(files);
	while (files->count > 1 && (bytes > max_bytes || files->count > MAX_FILES_OF_LEVEL) &&
	       is_merged(directory, files->items)) {
		bytes -= files->items->bytes + NAME_BYTES;
		directory_remove(directory, level, 0);
	}
	return bytes;
}

/* Returns the file that ends first, and of those the finest, or NULL if only the newest is left. */
static const struct kept_file *find_oldest(const struct directory *directory)
{
	const struct kept_file *oldest = NULL;

	for (const kept_file_vector *files = directory->files; files < directory->files + LEVEL_COUNT; files++)
		if (files->count && files->items != directory_newest(directory, 0) &&
		    (!oldest || files->items->name.last < oldest->name.last))
			oldest = files->items;
	return oldest;
}

void retention_apply(struct directory *directory, uint64_t oldest_ns, uint64_t max_bytes)
{
	uint64_t bytes = 2 * OVERHEAD_BYTES;

	for (uint32_t level = 0; level < LEVEL_COUNT; level++)
		bytes += trim_level(directory, level, oldest_ns, max_bytes / LEVEL_DIVISOR);
	for (const struct kept_file *oldest; bytes > max_bytes && (oldest = find_oldest(directory));) {
		bytes -= oldest->bytes + NAME_BYTES;
		directory_remove(directory, oldest->level, 0);
	}
}
