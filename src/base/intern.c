#include "src/base/intern.h"

#include <string.h>

#include "src/base/hash.h"

struct kept {
	uint64_t hash;
	char *text;
};

void strings_deinit(struct strings *strings)
{
	map_for_each(struct kept, kept, &strings->by_hash)
		free(kept->text);
	map_deinit(&strings->by_hash);
	*strings = (struct strings){ 0 };
}

const char *strings_intern(struct strings *strings, const char *text)
{
	if (!text)
		return NULL;
	if (!strings->by_hash.entry_size)
		map_init(&strings->by_hash, sizeof(uint64_t), sizeof(struct kept));
	for (uint64_t hash = hash_string(0, text);; hash++) {
		struct kept *const kept = map_insert(&strings->by_hash, &hash, NULL);

		if (!kept->text)
			kept->text = estrdup(text);
		if (strcmp(kept->text, text) == 0)
			return kept->text;
	}
}
