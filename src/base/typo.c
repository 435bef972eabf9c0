#include "src/base/typo.h"

#include <ctype.h>

#include "src/base/text.h"

enum {
	MAX_NAME_LENGTH = 255,
	MAX_LISTED_BYTES = 400,
	CONTEXT_BYTES = 48
};

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Returns the edit distance, in which swapping two adjacent letters is one edit. `length` is that of `known`. */
static size_t distance(const char *typed, const char *known, size_t length)
{
	size_t rows[3][MAX_NAME_LENGTH + 1], i;

	for (size_t j = 0; j <= length; j++)
		rows[0][j] = j;
	for (i = 1; typed[i - 1]; i++) {
		size_t *const row = rows[i % 3];
		const size_t *const above = rows[(i - 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= length; j++) {
			const size_t replace = above[j - 1] + !same_letter(typed[i - 1], known[j - 1]);

			row[j] = MIN(replace, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(typed[i - 1], known[j - 2]) &&
			    same_letter(typed[i - 2], known[j - 1]))
				row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
		}
	}
	return rows[(i - 1) % 3][length];
}

const char *typo_nearest(const char *typed, const string_vector *known)
{
	const size_t typed_length = strlen(typed);
	const char *nearest = NULL;
	size_t min_edits = 2 + typed_length / 5;

	vector_for_each(name, known) {
		const size_t length = strlen(*name);

		if (length > MAX_NAME_LENGTH || MAX(length, typed_length) - MIN(length, typed_length) >= min_edits)
			continue;

		const size_t edits = distance(typed, *name, length);
		if (edits < min_edits && edits < length) {
			min_edits = edits;
			nearest = *name;
		}
	}
	return nearest;
}

void typo_suggest(struct error *error, const char *typed, const string_vector *known, const char *otherwise)
{
	const char *const nearest = typo_nearest(typed, known);
	size_t listed = 0;

	if (nearest) {
		error_append(error, ". Did you mean '%s'?", nearest);
		return;
	}
	vector_for_each(name, known) {
		if (listed > MAX_LISTED_BYTES) {
			error_append(error, ", ...");
			break;
		}
		if (listed)
			error_append(error, ", %s", *name);
		else
			error_append(error, ". %s %s", otherwise, *name);
		listed += strlen(*name) + 2;
	}
}

void typo_point_at(struct error *error, const char *text, size_t offset)
{
	const size_t from = offset > CONTEXT_BYTES ? offset - CONTEXT_BYTES : 0, end = offset + CONTEXT_BYTES;
	AUTO_FREE char *shown = estrndup(text + from, end - from);

	for (char *byte = shown; *byte; byte++)
		if (isspace((unsigned char)*byte))
			*byte = ' ';

	AUTO_FREE char *before = estrndup(shown, offset - from);
	AUTO_FREE char *escaped = text_escape(before, ESCAPE_UNPRINTABLE);
	const char *const ellipsis = from ? "..." : "";

	error_append(error, "\n%s%s%s\n%*s^ position %zu", ellipsis, shown, strlen(text) > end ? "..." : "",
	             text_width(ellipsis) + text_width(escaped), "", offset + 1);
}
