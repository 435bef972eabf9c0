#include "src/app/first_word.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "src/base/quantity.h"
#include "src/base/text.h"
#include "src/cli/ids.h"
#include "src/cli/option_table.h"
#include "src/file/file_type.h"
#include "src/file/folder/file_list.h"
#include "src/live/process_names.h"

#define SAFE_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

/* The command line, divided at the word in question. */
struct words {
	char *const *argv, *const *first;
};

static const struct subcommand {
	const char *name;
	const char *options;    /* what replaces the word */
	const char *operand;    /* the last of `options` takes this, unless the next word is no option */
	bool reads_file;        /* perf reads perf.data unless -i is given */
	const char *event;      /* what the options measure, if not everybody may */
	const char *dropped[6]; /* perf's options that ptop lacks or uses otherwise; "=" follows one with a value */
} subcommands[] = {
	{ .name = "top", .options = "", .dropped = { "-n", "--tui" } },
	{ .name = "stat", .options = "-b", .dropped = { "-d", "-dd", "-ddd", "--detailed", "-r=", "--repeat=" } },
	{ .name = "record", .options = "--format pprof", .dropped = { "-q", "--quiet", "-N", "-B", "-z", "-s" } },
	{ .name = "report", .options = "", .reads_file = true, .dropped = { "-n", "-f", "--force", "--tui" } },
	{ .name = "annotate", .options = "--annotate", .operand = "SYMBOL", .reads_file = true },
	{ .name = "script", .options = "--format folded", .reads_file = true },
	{ .name = "diff", .options = "--order delta --baseline", .operand = "perf.data.old", .reads_file = true },
	{ .name = "list", .options = "--list-events" },
	{ .name = "trace", .options = "-s syscall", .event = "syscalls", .dropped = { "-s", "-S", "--summary" } },
	{ .name = "sched", .options = "-s thread,reason", .event = "off-cpu" },
	{ .name = "lock", .options = "-s reason,resource", .event = "off-cpu" },
	{ .name = "mem", .options = "-s data" },
	{ .name = "help", .options = "--help" },
	{ .name = "version", .options = "--version" },
};

static void append_word(struct error *error, const char *word)
{
	if (*word && !word[strspn(word, SAFE_IN_SHELL)]) {
		error_append(error, " %s", word);
		return;
	}
	error_append(error, " '");
	for (; *word; word++)
		error_append(error, *word == '\'' ? "'\\'%c" : "%c", *word);
	error_append(error, "'");
}

/* Appends the words up to `end`, or all of them if that is NULL. */
static void append_words(struct error *error, char *const *word, char *const *end)
{
	for (; *word && word != end; word++)
		append_word(error, *word);
}

/* Appends the command line with `inserted` before the word at `from`, and without the words from `end` up to it. */
static bool say_what_to_type(const struct words *words, char *const *end, const char *inserted, char *const *from,
                             struct error *error)
{
	error_append(error, ". Type:\n%s", OWN_NAME);
	append_words(error, words->argv + 1, end);
	error_append(error, "%s%s", *inserted ? " " : "", inserted);
	append_words(error, from, NULL);
	return false;
}

static bool is_executable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool is_in_path(const char *name)
{
	const char *const path = getenv("PATH");
	AUTO_FREE char *copy = estrdup(path ? path : "/bin:/usr/bin");

	for (char *rest = copy; rest && !strchr(name, '/');) {
		const char *const folder = strsep(&rest, ":");
		AUTO_FREE char *file = easprintf("%s/%s", *folder ? folder : ".", name);

		if (is_executable(file))
			return true;
	}
	return false;
}

static bool has_profile_contents(const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE uint8_t *head = ecalloc(FILE_TYPE_HEAD_BYTES, 1);
	const ssize_t size = fd < 0 ? 0 : read(fd, head, FILE_TYPE_HEAD_BYTES);

	if (size <= 0 || memcmp(head, ELFMAG, SELFMAG) == 0 || memcmp(head, "#!", 2) == 0)
		return false;

	/* The script "sleep 1" is also a folded stack, so an executable file must have perf's magic number. */
	const enum file_type kind = file_type_identify(head, (size_t)size).kind;
	if (is_executable(path))
		return kind == FILE_TYPE_PERF;
	return kind >= FILE_TYPE_FOREIGN || (kind == FILE_TYPE_UNKNOWN && file_type_may_hold_profile(head));
}

static bool is_profile(const char *path)
{
	size_t stem_length;
	const struct output_format *const format = output_format_of_path(path, &stem_length);

	return has_profile_contents(path) || file_list_is_folder(path) || (format && format->wants_archive) ||
	       (text_starts_with(basename(path), "perf.data") && !is_executable(path));
}

static bool has_option(const struct words *words, const char *letter, const char *name)
{
	for (char *const *word = words->argv + 1; *word && strcmp(*word, "--") != 0; word++)
		if (text_starts_with(*word, letter) || text_starts_with(*word, name))
			return true;
	return false;
}

static bool takes_next_word(const char *word)
{
	for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++)
		if (spec->argp.arg && (word[1] == '-' ? strcmp(word + 2, spec->argp.name) == 0
		                                      : word[strlen(word) - 1] == spec->argp.key))
			return true;
	return false;
}

/* Returns how many words to leave out, from this one on. */
static size_t count_dropped(const struct subcommand *subcommand, char *const *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommand->dropped) && subcommand->dropped[i]; i++) {
		const char *const name = subcommand->dropped[i];

		if (strlen(*word) == strcspn(name, "=") && text_starts_with(name, *word))
			return strchr(name, '=') && word[1] ? 2 : 1;
	}
	return 0;
}

static void append_perf_arguments(struct error *error, const struct subcommand *subcommand, char *const *word)
{
	while (*word && **word == '-' && strcmp(*word, "--") != 0) {
		const size_t dropped = count_dropped(subcommand, word);
		char *const *const next = word + (dropped ? dropped : word[1] && takes_next_word(*word) ? 2 : 1);

		if (!dropped)
			append_words(error, word, next);
		word = next;
	}
	append_words(error, word, NULL);
}

static bool refuse_subcommand(const struct options *options, const struct words *words,
                              const struct subcommand *subcommand, struct error *error)
{
	char *const *rest = words->first + 1;
	const bool is_of_two_steps = subcommand->event || strcmp(subcommand->name, "mem") == 0;

	if (is_of_two_steps && *rest && (strcmp(*rest, "record") == 0 || strcmp(*rest, "contention") == 0))
		rest++;

	const char *const operand = subcommand->operand && *rest && **rest != '-' ? *rest++ : subcommand->operand;
	const char *const input = subcommand->reads_file && *rest && **rest != '-' ? *rest++ : "perf.data";

	error_set(error, ERROR_USAGE, "'%s' is a subcommand of perf, and ptop has none. Type:\n%s%s", subcommand->name,
	          subcommand->event && geteuid() && !pmus_can_measure(options->pmus, subcommand->event) ? "sudo " : "",
	          OWN_NAME);
	append_words(error, words->argv + 1, words->first);
	if (subcommand->reads_file && !has_option(words, "-i", "--input")) {
		error_append(error, " -i");
		append_word(error, input);
	}
	error_append(error, "%s%s", *subcommand->options ? " " : "", subcommand->options);
	if (operand)
		append_word(error, operand);
	if (strcmp(subcommand->name, "record") == 0 && !has_option(words, "-o", "--output"))
		error_append(error, " -o profile.pb.gz");
	append_perf_arguments(error, subcommand, rest);
	if (is_in_path(subcommand->name))
		error_append(error, "\nTo profile the program %s, put -- before it", subcommand->name);
	return false;
}

static bool refuse_number(const struct options *options, const struct words *words, struct error *error)
{
	if (strcmp(words->first[-1], "sleep") == 0)
		return ids_refuse_missing("-p", error);
	error_set(error, ERROR_USAGE, "'%.40s' is not a command, and a process is %s with -p", *words->first,
	          target_options_have_tasks(&options->target) ? "added" : "chosen");
	return say_what_to_type(words, words->first, "-p", words->first, error);
}

/* perf report takes the mode after -g, as perf record once did. */
static bool is_stack_mode(const struct words *words)
{
	const char *const before = words->first[-1], *const word = *words->first;
	const bool follows_g = strcmp(before, "--stacks") == 0 ||
	                       (before[0] == '-' && before[1] != '-' && before[strlen(before) - 1] == 'g');

	return follows_g && (strcmp(word, "fp") == 0 || strcmp(word, "dwarf") == 0 || strcmp(word, "none") == 0 ||
	                     text_starts_with(word, "dwarf,"));
}

static bool is_unit(const struct words *words)
{
	const char *const before = words->first[-1];
	AUTO_FREE char *joined = easprintf("%s%s", before + strcspn(before, "0123456789."), *words->first);
	uint64_t value;

	return strpbrk(before, "0123456789") &&
	       (quantity_parse_time(joined, &value) || quantity_parse_rate(joined, &value) ||
	        quantity_parse_size(joined, &value));
}

static bool is_running(const char *name)
{
	id_vector pids = { 0 };

	process_names_find(name, &pids);

	const bool found = pids.count;
	vector_deinit(&pids);
	return found;
}

bool first_word_check(const struct options *options, char *const *argv, struct error *error)
{
	const struct words words = { argv, options->target.command };

	if (!options->target.command_is_bare || options->mode != MODE_PROFILE)
		return true;

	const char *const word = *words.first;
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (strcmp(word, subcommands[i].name) == 0)
			return refuse_subcommand(options, &words, &subcommands[i], error);
	if (is_stack_mode(&words)) {
		error_set(error, ERROR_USAGE, "-g takes no value, and --call-graph chooses how stacks are recorded");
		return say_what_to_type(&words, words.first - (strcmp(words.first[-1], "-g") == 0), "--call-graph",
		                        words.first, error);
	}
	if (is_in_path(word))
		return true;
	if (ids_are_numbers(word))
		return refuse_number(options, &words, error);
	if (is_profile(word)) {
		error_set(error, ERROR_USAGE, "'%.200s' is not a command, and a profile is opened with -i", word);
		return say_what_to_type(&words, words.first, "-i", words.first, error);
	}
	if (is_unit(&words))
		return FAIL(error, ERROR_USAGE, "'%s' is not a command. Write a unit without a space, as in %s%s", word,
		            words.first[-1], word);
	if (!strchr(word, '/') && is_executable(word))
		return FAIL(error, ERROR_NOT_FOUND,
		            "cannot run %s: command not found. For the file in this folder, write ./%s", word, word);
	if (strchr(word, '/') || !is_running(word))
		return true;
	error_set(error, ERROR_NOT_FOUND, "cannot run %s: command not found. A running process has that name", word);
	return say_what_to_type(&words, words.first, "-p", words.first, error);
}
