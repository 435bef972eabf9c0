#include "src/profile/tasks/process_info.h"

void process_infos_deinit(struct process_infos *infos)
{
	vector_for_each(lifetime, &infos->lifetimes)
		free(*lifetime);
	vector_for_each(line, &infos->command_lines) {
		free((*line)->text);
		free(*line);
	}
	vector_deinit(&infos->lifetimes);
	vector_deinit(&infos->command_lines);
}

struct lifetime *process_infos_add_lifetime(struct process_infos *infos, struct lifetime lifetime)
{
	struct lifetime *const added = emalloc(sizeof(*added));

	*added = lifetime;
	added->is_marked = false;
	infos->has_starts |= lifetime.start_ns != UNKNOWN_TIME;
	vector_push(&infos->lifetimes, added);
	return added;
}

void process_infos_set_start(struct process_infos *infos, struct lifetime *lifetime, int32_t ppid, int64_t start_ns)
{
	lifetime->ppid = lifetime->ppid < 0 ? ppid : lifetime->ppid;
	lifetime->start_ns = lifetime->start_ns == UNKNOWN_TIME ? start_ns : lifetime->start_ns;
	infos->has_starts |= start_ns != UNKNOWN_TIME;
}

struct command_line *process_infos_add_command_line(struct process_infos *infos)
{
	struct command_line *const line = ecalloc(1, sizeof(*line));

	vector_push(&infos->command_lines, line);
	return line;
}

static void drop_text(struct process_infos *infos, struct command_line *line)
{
	infos->text_bytes -= line->text ? strlen(line->text) + 1 : 0;
	free(line->text);
	line->text = NULL;
}

bool process_infos_set_text(struct process_infos *infos, struct command_line *line, const char *text)
{
	if (line->text && strcmp(line->text, text) == 0)
		return false;
	drop_text(infos, line);
	line->text = estrndup(text, MAX_COMMAND_LINE - 1);
	line->inherited = NULL;
	infos->text_bytes += strlen(line->text) + 1;
	infos->has_texts = true;
	return true;
}

size_t process_infos_bytes(const struct process_infos *infos)
{
	return infos->text_bytes + infos->lifetimes.count * (sizeof(struct lifetime) + sizeof(void *)) +
	       infos->command_lines.count * (sizeof(struct command_line) + sizeof(void *));
}

void process_info_mark(struct lifetime *lifetime, struct command_line *line)
{
	if (lifetime)
		lifetime->is_marked = true;
	if (line)
		line->is_marked = true;
	if (line && line->inherited)
		line->inherited->is_marked = true;
}

static int compare_samples(const void *a, const void *b)
{
	return COMPARE((*(struct command_line *const *)a)->samples, (*(struct command_line *const *)b)->samples);
}

void process_infos_sweep(struct process_infos *infos, size_t budget)
{
	size_t kept = 0;

	vector_for_each(lifetime, &infos->lifetimes) {
		if (!(*lifetime)->is_marked) {
			free(*lifetime);
			continue;
		}
		(*lifetime)->is_marked = false;
		infos->lifetimes.items[kept++] = *lifetime;
	}
	infos->lifetimes.count = kept;
	kept = 0;
	vector_for_each(line, &infos->command_lines) {
		if ((*line)->is_marked) {
			infos->command_lines.items[kept++] = *line;
			continue;
		}
		drop_text(infos, *line);
		free(*line);
	}
	infos->command_lines.count = kept;
	if (infos->text_bytes > budget)
		vector_sort(&infos->command_lines, compare_samples);
	vector_for_each(line, &infos->command_lines) {
		if (infos->text_bytes > budget && !(*line)->is_current)
			drop_text(infos, *line);
		(*line)->is_marked = (*line)->is_current = false;
	}
}
