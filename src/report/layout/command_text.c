#include "src/report/layout/command_text.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"

enum word_kind {
	WORD_SOURCE,
	WORD_OPERAND,
	WORD_OPTION, /* or what may be an option's value */
	WORD_KIND_COUNT
};

struct word {
	const char *text;
	enum word_kind kind;
	bool is_kept;
};

typedef VECTOR(struct word) word_vector;

static const char *without_folder(const char *path)
{
	const char *const slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

static bool is_source(const char *word)
{
	static const char *const suffixes[] = { "c",  "cc", "cpp", "cxx", "c++", "cu",  "m",   "mm",   "f",     "f90",
		                                "rs", "go", "zig", "hs",  "ml",  "kt",  "jar", "java", "swift", "py",
		                                "js", "ts", "mjs", "cjs", "rb",  "php", "pl",  "lua",  "sh",    "sql" };
	const char *const name = without_folder(word), *const dot = strrchr(name, '.');

	for (size_t i = 0; dot && dot > name && *word != '-' && !strchr(word, '=') && i < ARRAY_SIZE(suffixes); i++)
		if (strcasecmp(dot + 1, suffixes[i]) == 0)
			return true;
	return false;
}

/* Cuts the text into words, in place. */
static void split(char *text, word_vector *words)
{
	bool has_source = false, may_be_value = false;

	for (char *rest = text; rest;) {
		const char *const word = strsep(&rest, " ");
		const bool is_program = !words->count, is_first_source = !is_program && !has_source && is_source(word);

		if (!*word)
			continue;
		vector_push(words, (struct word){ word,
		                                  is_first_source                ? WORD_SOURCE
		                                  : *word == '-' || may_be_value ? WORD_OPTION
		                                                                 : WORD_OPERAND,
		                                  is_program });
		has_source |= is_first_source;
		may_be_value = *word == '-' && !strchr(word, '=');
	}
}

static char *join(const word_vector *words, const char *ellipsis)
{
	char_vector line = { 0 };

	vector_for_each(word, words) {
		const char *const piece = word->is_kept ? word->text : ellipsis;

		if (word > words->items && !word->is_kept && !word[-1].is_kept)
			continue;
		if (line.count)
			vector_push(&line, ' ');
		vector_append(&line, piece, strlen(piece));
	}
	vector_push(&line, '\0');
	return line.items;
}

static bool fits(const word_vector *words, int32_t width, const char *ellipsis)
{
	AUTO_FREE char *line = join(words, ellipsis);

	return text_width(line) <= width;
}

/* Keeps the word if there is room, if need be without its folder. The source file is kept in any case. */
static bool keep(const word_vector *words, struct word *word, int32_t width, const char *ellipsis)
{
	word->is_kept = true;
	if (word->kind != WORD_OPTION && !fits(words, width, ellipsis))
		word->text = without_folder(word->text);
	return word->is_kept = word->kind == WORD_SOURCE || fits(words, width, ellipsis);
}

char *ellipsize_command(const char *text, int32_t width, const char *ellipsis)
{
	AUTO_FREE char *copy = estrdup(text);
	word_vector words = { 0 };

	if (text_width(text) > width)
		split(copy, &words);
	if (!words.count)
		return ellipsize_end(text, width, ellipsis);

	const bool is_title = words.items->text[strlen(words.items->text) - 1] == ':';
	if (strchr("/.", *words.items->text))
		words.items->text = without_folder(words.items->text);
	for (enum word_kind kind = 0; kind < WORD_KIND_COUNT; kind++) {
		for (size_t i = 1; i < words.count; i++) {
			struct word *const word = &words.items[is_title ? words.count - i : i];

			if (word->kind != kind || keep(&words, word, width, ellipsis))
				continue;
			if (kind == WORD_OPTION && *word->text != '-' && word - 1 > words.items)
				word[-1].is_kept = false; /* An option says nothing without its value. */
			break;
		}
	}

	AUTO_FREE char *line = join(&words, ellipsis);
	vector_deinit(&words);
	return ellipsize_end(line, width, ellipsis);
}
