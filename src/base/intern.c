#include "src/base/intern.h"

#include <string.h>

#include "src/base/hash.h"

struct interned {
	uint64_t hash;
	char *text;
};

void strings_deinit(struct strings *strings)
{
	map_for_each(struct interned, interned, &strings->by_hash)
		free(interned->text);
	map_deinit(&strings->by_hash);
	*strings = (struct strings){ 0 };
}

const char *strings_intern(struct strings *strings, const char *text)
{
	if (!text)
		return NULL;
	if (!strings->by_hash.entry_size)
		map_init(&strings->by_hash, sizeof(uint64_t), sizeof(struct interned));
	for (uint64_t hash = hash_string(0, text);; hash++) {
		struct interned *const interned = map_insert(&strings->by_hash, &hash, NULL);

		if (!interned->text)
			interned->text = estrdup(text);
		if (strcmp(interned->text, text) == 0)
			return interned->text;
	}
}
