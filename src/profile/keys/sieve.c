#include "src/profile/keys/sieve.h"

#include "src/base/cpus.h"
#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/profile/query/pattern.h"

void sieve_deinit(struct sieve *sieve)
{
	vector_deinit(&sieve->sockets);
	map_deinit(&sieve->last_task_labels);
}

uint64_t sieve_socket(struct sieve *sieve, uint32_t cpu)
{
	const id_vector *const saved = sieve->profile->config.sockets;

	if (saved || cpu == NO_CPU)
		return (uint64_t)(saved && cpu < saved->count ? saved->items[cpu] : NO_ID);
	for (id_vector *const sockets = &sieve->sockets; sockets->count <= cpu;) {
		const int64_t socket = file_read_number(
			NO_ID, "/sys/devices/system/cpu/cpu%zu/topology/physical_package_id", sockets->count);

		vector_push(sockets, (int32_t)socket);
	}
	return (uint64_t)sieve->sockets.items[cpu];
}

const struct line_info *sieve_line_of(const struct profile *profile, const struct cell_key *cell,
                                      const struct sym_location *sym)
{
	static const struct line_info none;

	return cell->is_coarse
	               ? &none
	               : annotation_cache_line(dso_cache_annotations(profile->dsos), dso_canonical(cell->dso), sym);
}

/* Code without lines has a row for each function. A function is one row, whether it is inlined or called. */
static uint64_t part_in_function(struct sieve *sieve, enum row_key key, const struct cell_key *cell,
                                 const struct sym_location *sym)
{
	struct dso *const dso = dso_canonical(cell->dso);
	struct label_buffer buffer;

	if (key == KEY_ADDRESS) {
		const uint64_t start = symtab_function_offset(&dso->table, sym->offset);
		const uint64_t version = dso->jit ? hash_word((uintptr_t)dso, start) : 0;

		return version << 32 | (cell->is_coarse ? UINT32_MAX : (uint32_t)(sym->offset - start));
	}

	const struct line_info *const info = sieve_line_of(sieve->profile, cell, sym);
	sieve->has_guessed |= !info;
	if (!info)
		return 0;
	if (key == KEY_LINE)
		return info->line_id ? info->line_id : sym->symbol_id + 1;
	return info->inlined_id ? info->inlined_id : hash_string(0, dso_symbol_label(dso, sym, &buffer));
}

static uint64_t own_part(struct sieve *sieve, enum row_key key, const struct cell_key *cell,
                         const struct sym_location *sym)
{
	const struct task_names *const task = &cell->task->labels;

	switch (key) {
	case KEY_THREAD:
		return task->thread;
	case KEY_PROCESS:
		return task->process;
	case KEY_COMM:
		return cell->task->comm_id;
	case KEY_CPU:
		return cell->cpu;
	case KEY_SOCKET:
		return sieve_socket(sieve, cell->cpu);
	case KEY_CGROUP:
		return task->cgroup;
	case KEY_WAIT:
		return cell->wait;
	case KEY_DATA:
	case KEY_BRANCH:
		return sample_attrs_at(&sieve->profile->details, cell->detail)->id;
	default:
		return part_in_function(sieve, key, cell, sym);
	}
}

/* A compiler numbers the copies of a function that it specializes anew in each build. */
static uint64_t hash_function_name(const char *name)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".__uniq." };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes) && memchr(name, '.', length); i++) {
		const char *const suffix = memmem(name, length, suffixes[i], strlen(suffixes[i]));

		length = suffix ? (size_t)(suffix - name) : length;
	}
	return hash_bytes(1, name, length);
}

/* A library has its version in its name. */
struct function_id sieve_function_by_name(struct dso *dso, const struct sym_location *sym)
{
	struct label_buffer buffers[2];
	const char *const dso_name = dso_label(dso, sym, &buffers[0]), *const version = strstr(dso_name, ".so.");

	return (struct function_id){
		hash_bytes(1, dso_name, version ? (size_t)(version - dso_name) + strlen(".so") : strlen(dso_name)),
		hash_function_name(dso_symbol_label(dso, sym, &buffers[1]))
	};
}

struct last_task {
	uint64_t key, serial; /* KEY_THREAD or KEY_PROCESS, and the task's */
	const struct task_label *task;
};

static struct last_task task_of(enum row_key key, const struct task_label *task)
{
	return (struct last_task){ key, key == KEY_THREAD ? task->labels.thread : task->labels.process, task };
}

/* A task is one row under all the names that it has had, so it is matched by the last of them. */
static const char *last_name(struct sieve *sieve, enum row_key key, const struct task_label *task)
{
	const struct last_task serial = task_of(key, task);

	if (!sieve->last_task_labels.count) {
		map_init(&sieve->last_task_labels, offsetof(struct last_task, task), sizeof(struct last_task));
		vector_for_each(other, &sieve->profile->task_labels.all) {
			const struct last_task tasks[] = { task_of(KEY_THREAD, *other), task_of(KEY_PROCESS, *other) };

			for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
				struct last_task *const last = map_insert(&sieve->last_task_labels, &tasks[i], NULL);

				if (!last->task || last->task->age_order < (*other)->age_order)
					last->task = *other;
			}
		}
	}
	if (serial.serial)
		task = ((const struct last_task *)map_find(&sieve->last_task_labels, &serial))->task;
	return key == KEY_THREAD ? task->labels.comm : task->labels.process_comm;
}

static uint64_t part_by_name(struct sieve *sieve, enum row_key key, const struct cell_key *cell,
                             const struct sym_location *sym)
{
	const struct task_names *const task = &cell->task->labels;
	const struct line_info *const info =
		key == KEY_LINE || key == KEY_INLINE ? sieve_line_of(sieve->profile, cell, sym) : NULL;

	sieve->has_guessed |= key == KEY_CGROUP ? !cgroups_settled(sieve->profile->cgroups)
	                                        : (key == KEY_LINE || key == KEY_INLINE) && !info;
	if (key == KEY_LINE && info && info->srcline.file)
		return hash_string(info->srcline.line, basename(info->srcline.file));
	if (key == KEY_INLINE && info && info->srcline.inlined)
		return hash_function_name(info->srcline.inlined);
	if (key == KEY_DSO)
		return sieve_function_by_name(dso_canonical(cell->dso), sym).dso;
	if (KEYS_CODE & BIT(key))
		return sieve_function_by_name(dso_canonical(cell->dso), sym).symbol;
	if ((key == KEY_THREAD || key == KEY_PROCESS) && sieve->query->baseline.kind == BASELINE_FILE)
		return hash_string(0, last_name(sieve, key, cell->task));
	return key == KEY_CGROUP ? hash_string(0, cgroups_path(sieve->profile->cgroups, task->cgroup))
	                         : own_part(sieve, key, cell, sym);
}

static uint64_t part_of(struct sieve *sieve, enum row_key key, const struct cell_key *cell,
                        const struct sym_location *sym)
{
	if (sieve->query->is_by_name)
		return part_by_name(sieve, key, cell, sym);
	return key == KEY_SYMBOL ? sym->symbol_id : key == KEY_DSO ? sym->dso_id : own_part(sieve, key, cell, sym);
}

struct row_id sieve_id(struct sieve *sieve, uint32_t keys, const struct cell_key *cell)
{
	const struct sym_location sym = dso_resolve(dso_canonical(cell->dso), cell->offset);
	struct row_id id = { 0 };

	for (enum row_key key = 0; key < KEY_COUNT; key++)
		id.parts[key] = keys & BIT(key) ? part_of(sieve, key, cell, &sym) : 0;
	return id;
}

uint64_t sieve_key(struct sieve *sieve, uint32_t keys, const struct cell_key *cell, const struct sym_location *sym)
{
	uint64_t hash = 0;

	for (; keys; keys &= keys - 1)
		hash = hash_word(hash, part_of(sieve, (enum row_key)__builtin_ctz(keys), cell, sym));
	return hash;
}

bool sieve_in_zoom(struct sieve *sieve, uint32_t keys, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct zoom *const zoom = &sieve->query->zoom;

	for (keys &= zoom->keys; keys; keys &= keys - 1) {
		const enum row_key key = (enum row_key)__builtin_ctz(keys);

		if (part_of(sieve, key, cell, sym) != zoom->id.parts[key])
			return false;
	}
	return true;
}

bool sieve_passes_task(const struct sieve *sieve, const struct cell_key *cell)
{
	return !sieve->query->samples || names_allow(&sieve->query->samples->comms, cell->task->labels.comm);
}

static bool allows_alias(const string_vector *wanted, struct dso *dso, const struct sym_location *sym)
{
	string_vector aliases = { 0 };
	bool allows = false;

	dso_list_aliases(dso, sym, &aliases);
	vector_for_each(alias, &aliases)
		allows |= names_allow(wanted, *alias);
	string_vector_deinit(&aliases);
	return allows;
}

bool sieve_passes_code(const struct sieve *sieve, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct sample_filter *const filter = sieve->query->samples;
	struct dso *const dso = dso_canonical(cell->dso);
	struct label_buffer buffer;

	if (!filter)
		return true;
	if (dso_is_kernel(dso) ? filter->hide_kernel : filter->hide_user)
		return false;
	return (!filter->dsos.count || names_allow(&filter->dsos, dso_label(dso, sym, &buffer)) ||
	        names_allow(&filter->dsos, dso->path)) &&
	       (!filter->symbols.count || names_allow(&filter->symbols, dso_symbol_label(dso, sym, &buffer)) ||
	        allows_alias(&filter->symbols, dso, sym));
}
