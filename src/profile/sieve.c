#include "src/profile/sieve.h"

#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/profile/filter.h"

void sieve_deinit(struct sieve *sieve)
{
	vector_deinit(&sieve->sockets);
}

static uint64_t socket_of(struct sieve *sieve, uint32_t cpu)
{
	for (id_vector *const sockets = &sieve->sockets; sockets->count <= cpu;) {
		const int64_t socket = file_read_number(
			NO_ID, "/sys/devices/system/cpu/cpu%zu/topology/physical_package_id", sockets->count);

		vector_push(sockets, (int32_t)socket);
	}
	return (uint64_t)sieve->sockets.items[cpu];
}

const struct line_info *sieve_line_of(const struct profile *profile, const struct cell_key *cell,
                                      const struct place *place)
{
	static const struct line_info none;

	return cell->is_coarse ? &none
	                       : inspector_line(images_inspector(profile->images), image_original(cell->image), place);
}

/* Code without lines has a row for each function. A function is one row, whether it is inlined or called. */
static uint64_t part_in_function(const struct profile *profile, enum row_key key, const struct cell_key *cell,
                                 const struct place *place)
{
	struct image *const image = image_original(cell->image);
	struct label_buffer buffer;

	if (key == KEY_ADDRESS) {
		const uint64_t start = symtab_function_offset(&image->table, place->offset);
		const uint64_t version = image->jit ? hash_word((uintptr_t)image, start) : 0;

		return version << 32 | (cell->is_coarse ? UINT32_MAX : (uint32_t)(place->offset - start));
	}

	const struct line_info *const info = sieve_line_of(profile, cell, place);
	if (!info)
		return 0;
	if (key == KEY_LINE)
		return info->line_id ? info->line_id : place->symbol_id + 1;
	return info->inlined_id ? info->inlined_id : hash_string(0, image_symbol_label(image, place, &buffer));
}

static uint64_t part_of(struct sieve *sieve, enum row_key key, const struct cell *cell, const struct place *place)
{
	const struct actor_labels *const actor = &cell->key.actor->labels;

	switch (key) {
	case KEY_SYMBOL:
		return place->symbol_id;
	case KEY_DSO:
		return place->dso_id;
	case KEY_THREAD:
		return actor->thread;
	case KEY_PROCESS:
		return actor->process;
	case KEY_COMM:
		return hash_string(0, actor->comm);
	case KEY_CPU:
		return cell->key.cpu;
	case KEY_SOCKET:
		return socket_of(sieve, cell->key.cpu);
	case KEY_CGROUP:
		return actor->cgroup;
	case KEY_WAIT:
		return cell->key.wait;
	default:
		return part_in_function(sieve->profile, key, &cell->key, place);
	}
}

struct row_id sieve_id(struct sieve *sieve, uint32_t keys, const struct cell *cell, const struct place *place)
{
	struct row_id id = { 0 };

	for (; keys; keys &= keys - 1) {
		const enum row_key key = (enum row_key)__builtin_ctz(keys);

		id.parts[key] = part_of(sieve, key, cell, place);
	}
	return id;
}

bool sieve_in_zoom(struct sieve *sieve, uint32_t keys, const struct cell *cell, const struct place *place)
{
	const struct zoom *const zoom = &sieve->query->zoom;

	for (keys &= zoom->keys; keys; keys &= keys - 1) {
		const enum row_key key = (enum row_key)__builtin_ctz(keys);

		if (part_of(sieve, key, cell, place) != zoom->id.parts[key])
			return false;
	}
	return true;
}

bool sieve_passes_actor(const struct sieve *sieve, const struct cell *cell)
{
	return !sieve->query->samples || names_allow(&sieve->query->samples->comms, cell->key.actor->labels.comm);
}

bool sieve_passes_code(const struct sieve *sieve, const struct cell *cell, const struct place *place)
{
	const struct sample_filter *const filter = sieve->query->samples;
	struct image *const image = image_original(cell->key.image);
	struct label_buffer buffer;

	if (!filter)
		return true;
	if (image_is_kernel(image) ? filter->hide_kernel : filter->hide_user)
		return false;
	return (!filter->dsos.count || names_allow(&filter->dsos, image_dso_label(image, place, &buffer)) ||
	        names_allow(&filter->dsos, image->path)) &&
	       (!filter->symbols.count || names_allow(&filter->symbols, image_symbol_label(image, place, &buffer)));
}
