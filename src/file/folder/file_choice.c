#include "src/file/folder/file_choice.h"

#include "src/base/clock.h"

/* Names have whole milliseconds. */
static bool overlaps(struct span a, struct span b)
{
	return MAX(a.from_ns, b.from_ns) + MILLISECOND < MIN(a.to_ns, b.to_ns) ||
	       (a.from_ns >= b.from_ns && a.to_ns <= b.to_ns) || (b.from_ns >= a.from_ns && b.to_ns <= a.to_ns);
}

/* Whether intervals that are missing between two times may lie in the window. The clock may have been set back. */
static bool hole_is_in(uint64_t from_ns, uint64_t to_ns, struct span window)
{
	return from_ns >= to_ns || overlaps((struct span){ from_ns, to_ns }, window);
}

/* Adds the files that `file` contains and the window needs. Returns false if they lack something that it has. */
static bool find_parts(const struct folder_index *index, const struct indexed_file *file, struct span window,
                       indexed_file_vector *parts)
{
	const struct recorded_name *const whole = &file->listed->name;
	uint64_t next = whole->first, end_ns = whole->span.from_ns;

	for (const struct indexed_file *part = file + 1; part < index->files.items + file->end;
	     part = index->files.items + part->end) {
		const struct recorded_name *const name = &part->listed->name;

		if (name->first < next || (name->first > next && hole_is_in(end_ns, name->span.from_ns, window)))
			return false;
		if (overlaps(name->span, window))
			vector_push(parts, part);
		next = name->last + 1;
		end_ns = name->span.to_ns;
	}
	return next > whole->last || (next > whole->first && !hole_is_in(end_ns, whole->span.to_ns, window));
}

struct candidate {
	const struct indexed_file *file;
	uint64_t excess_ns, length_ns;
};

typedef VECTOR(struct candidate) candidate_vector;

static void add_candidate(candidate_vector *candidates, const struct indexed_file *file, struct span window)
{
	const struct span span = file->listed->name.span;
	const uint64_t excess_ns =
		MAX(minus_or_zero(window.from_ns, span.from_ns), minus_or_zero(span.to_ns, window.to_ns));

	vector_push(candidates,
	            (struct candidate){ file, excess_ns > MILLISECOND ? excess_ns : 0, span.to_ns - span.from_ns });
}

/* Removes and returns the file that reaches furthest beyond the window, or else the longest. */
static struct candidate take_next(candidate_vector *candidates)
{
	struct candidate *best = candidates->items;

	vector_for_each(candidate, candidates)
		if (candidate->excess_ns != best->excess_ns ? candidate->excess_ns > best->excess_ns
		                                            : candidate->length_ns > best->length_ns)
			best = candidate;

	const struct candidate taken = *best;
	*best = candidates->items[--candidates->count];
	return taken;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE((*(const struct indexed_file *const *)a)->listed->name.span.from_ns,
	               (*(const struct indexed_file *const *)b)->listed->name.span.from_ns);
}

indexed_file_vector file_choice_make(const struct folder_index *index, struct span window, struct choice_limits limits)
{
	indexed_file_vector chosen = { 0 }, parts = { 0 };
	candidate_vector candidates = { 0 };
	uint64_t bytes = 0;

	folder_index_for_each_root(root, index) {
		if (!overlaps(root->listed->name.span, window))
			continue;
		bytes += root->listed->bytes;
		if (root + 1 < index->files.items + root->end)
			add_candidate(&candidates, root, window);
		else
			vector_push(&chosen, root);
	}
	while (candidates.count) {
		const struct candidate next = take_next(&candidates);
		uint64_t with_parts = bytes - next.file->listed->bytes;

		parts.count = 0;

		const bool has_parts = find_parts(index, next.file, window, &parts);
		vector_for_each(part, &parts)
			with_parts += (*part)->listed->bytes;
		if (!has_parts || (next.excess_ns <= limits.slack_ns && with_parts > MAX(limits.bytes, bytes))) {
			vector_push(&chosen, next.file);
			continue;
		}
		bytes = with_parts;
		vector_for_each(part, &parts)
			add_candidate(&candidates, *part, window);
	}
	vector_sort(&chosen, compare_times);
	vector_deinit(&candidates);
	vector_deinit(&parts);
	return chosen;
}
