#include "src/profile/keys/labels.h"

#include "src/base/cpus.h"

static union label text_label(const char *text)
{
	return (union label){ .text = text };
}

static union label number_label(int64_t number)
{
	return (union label){ .number = number };
}

/* Without a line, its function stands in brackets for the file. */
static union label label_line(const struct line_info *info, const char *symbol, enum field field,
                              struct label_buffer *buffer)
{
	if (field == FIELD_LINE)
		return number_label(info && info->srcline.file ? (int64_t)info->srcline.line : NO_ID);
	if (!info)
		return text_label("[loading]");
	if (field == FIELD_INLINE)
		return text_label(info->srcline.inlined ? info->srcline.inlined : symbol);
	if (info->srcline.file)
		return text_label(info->srcline.file);

	struct label_buffer bracketed;
	snprintf(bracketed.text, sizeof(bracketed.text), *symbol == '[' ? "%.300s" : "[%.300s]", symbol);
	*buffer = bracketed;
	return text_label(buffer->text);
}

static union label label_code(const struct profile *profile, const struct cell_key *cell, enum field field,
                              struct label_buffer *buffer)
{
	struct dso *const dso = dso_canonical(cell->dso);

	if (field == FIELD_DSO && !dso_is_kernel(dso))
		return text_label(dso->name);

	const struct sym_location sym = dso_resolve(dso, cell->offset);
	if (field == FIELD_DSO)
		return text_label(dso_label(dso, &sym, buffer));

	const char *const symbol = dso_symbol_label(dso, &sym, buffer);
	return field == FIELD_SYMBOL ? text_label(symbol)
	                             : label_line(sieve_line_of(profile, cell, &sym), symbol, field, buffer);
}

/* The groups do not outlast a change of a DSO's table. That of generated code moves as it grows. */
static union label label_function(const struct profile *profile, struct aggregate_entry *entry,
                                  struct label_buffer *buffer)
{
	const union label label = label_code(profile, &entry->latest, FIELD_SYMBOL, buffer);

	if (label.text != buffer->text && !entry->latest.dso->jit)
		entry->name = label.text;
	return label;
}

union label entry_label(struct aggregate *aggregate, struct aggregate_entry *entry, enum field field,
                        struct label_buffer *buffer)
{
	const struct profile *const profile = aggregate->sieve.profile;
	const struct cell_key *const cell = &entry->latest;
	const struct task_names *const task = &cell->task->labels;
	const uint32_t keys = aggregate->query.keys;

	switch (field) {
	case FIELD_SYMBOL:
		return entry->name ? text_label(entry->name) : label_function(profile, entry, buffer);
	case FIELD_SOCKET:
		return number_label((int64_t)sieve_socket(&aggregate->sieve, cell->cpu));
	case FIELD_CPU:
		return number_label(cell->cpu == NO_CPU ? NO_ID : cell->cpu);
	case FIELD_PID:
		return number_label(task->pid);
	case FIELD_TID:
		return number_label(task->tid);
	case FIELD_COMM:
		return text_label(keys & BIT(KEY_COMM) || (keys & BIT(KEY_THREAD) && task->thread)
		                          ? task->comm
		                          : task->process_comm);
	case FIELD_CGROUP:
		return text_label(cgroups_path(profile->cgroups, task->cgroup));
	case FIELD_WAIT:
		return text_label(wait_kind_name((enum wait_kind)cell->wait));
	case FIELD_DATA:
	case FIELD_FROM:
		return text_label(sample_attrs_at(&profile->details, cell->detail)->name);
	case FIELD_OWNER:
	case FIELD_TO:
		return text_label(sample_attrs_at(&profile->details, cell->detail)->other);
	default:
		return label_code(profile, cell, field, buffer);
	}
}
