#include "symbols/dso/address_space.h"

#include "symbols/dso/dso_ops.h"

/* Returns the index of the first mapping that ends after the address. */
static size_t first_after(const address_space *mappings, uint64_t address)
{
	return vector_upper_bound(mappings, end, address);
}

struct mapping *address_space_find_from(const address_space *mappings, uint64_t address)
{
	const size_t index = first_after(mappings, address);

	return index < mappings->count ? &mappings->items[index] : NULL;
}

struct mapping *address_space_find(const address_space *mappings, uint64_t address)
{
	struct mapping *const mapping = address_space_find_from(mappings, address);

	return mapping && mapping->start <= address ? mapping : NULL;
}

/* A file that is known only by its inode may have been rewritten between two mappings. */
static bool holds_same_code(const struct mapping *a, const struct mapping *b)
{
	return a->dso == b->dso && a->bias == b->bias &&
	       (dso_kind(a->dso) != DSO_FILE || dso_wanted(a->dso)->identity.build_id.size);
}

/* Unmaps the range, except where it holds the same code as `except`, which may be NULL. */
static void unmap_except(address_space *mappings, uint64_t start, uint64_t end, const struct mapping *except)
{
	for (size_t i = first_after(mappings, start);
	     start < end && i < mappings->count && mappings->items[i].start < end;) {
		const struct mapping old = mappings->items[i];
		struct mapping remainders[2];
		size_t count = 0;

		if (except && holds_same_code(&old, except)) {
			i++;
			continue;
		}
		if (old.start < start) {
			remainders[count] = old;
			remainders[count++].end = start;
		}
		if (old.end > end) {
			remainders[count] = old;
			remainders[count++].start = end;
		}
		vector_splice(mappings, i, 1, remainders, count);
		i += count;
	}
}

void address_space_unmap(address_space *mappings, uint64_t start, uint64_t end)
{
	unmap_except(mappings, start, end, NULL);
}

void address_space_fill(address_space *mappings, const struct mapping *mapping)
{
	struct mapping piece = *mapping;

	for (size_t i = first_after(mappings, piece.start); piece.start < mapping->end; i++) {
		const uint64_t next_start = i < mappings->count ? mappings->items[i].start : UINT64_MAX;

		if (next_start > piece.start) {
			piece.end = MIN(next_start, mapping->end);
			vector_splice(mappings, i, 0, &piece, 1);
		}
		piece.start = mappings->items[i].end;
	}
}

void address_space_map(address_space *mappings, const struct mapping *mapping)
{
	unmap_except(mappings, mapping->start, mapping->end, mapping);
	address_space_fill(mappings, mapping);
}

bool address_space_has_file(const address_space *mappings, uint64_t start, uint64_t end)
{
	for (size_t i = first_after(mappings, start); i < mappings->count && mappings->items[i].start < end; i++)
		if (dso_kind(mappings->items[i].dso) == DSO_FILE)
			return true;
	return false;
}

void address_space_mark(const address_space *mappings)
{
	vector_for_each(mapping, mappings)
		dso_mark_whole(mapping->dso);
}
