#include "symbols/kinds/interpreted.h"

#include "src/base/hash.h"
#include "src/base/map.h"
#include "symbols/dso/dso_ops.h"

#define FULL_NAME_BYTES (4 * MIB)

struct known_function {
	uint64_t hash, start;
};

struct interpreted {
	struct source_owner owner;
	struct map functions; /* struct known_function */
};

static void open_root(struct dso_file *file)
{
	file->located.root = locate_root(&file->wanted.owner);
}

static void describe_file(const struct dso *dso, UNUSED const struct sym_location *function, struct dso_file *file)
{
	const struct source_owner *const owner = &((const struct interpreted *)dso_data(dso))->owner;

	file->wanted.owner = (struct mapping_owner){ .pid = owner->pid, .tid = owner->pid };
	file->located.access = owner->access;
	file->open = open_root;
}

static void destroy(void *data)
{
	map_deinit(&((struct interpreted *)data)->functions);
	free(data);
}

struct dso *interpreted_create(struct dso_pool *pool, const char *name)
{
	static const struct dso_ops ops = { .describe_file = describe_file, .destroy = destroy, .is_growing = true };
	struct interpreted *const data = ecalloc(1, sizeof(*data));

	map_init(&data->functions, sizeof(uint64_t), sizeof(struct known_function));
	return dso_create(pool,
	                  &(struct dso_config){ .kind = DSO_INTERPRETED, .ops = &ops, .data = data, .path = name });
}

/* A saved profile keeps the stamp, and so the time that source files are compared with. */
void interpreted_set_owner(struct dso *dso, const struct source_owner *owner)
{
	((struct interpreted *)dso_data(dso))->owner = *owner;
	dso_set_file(dso, &(struct located_file){ .stamp = owner->started_ns });
}

uint64_t interpreted_add(struct dso *dso, const struct source_function *function)
{
	const uint64_t lines = (uint64_t)function->last_line << 32 | function->first_line;
	const uint64_t hash = hash_string(hash_string(lines, function->file ? function->file : ""), function->name);
	bool added;
	struct known_function *const known =
		map_insert(&((struct interpreted *)dso_data(dso))->functions, &hash, &added);

	if (!added)
		return known->start;
	known->start = source_offset(dso_symtab(dso)->symbols.count, function->first_line - 1);
	dso_add_symbol(dso, &(struct symbol_source){ .start = known->start,
	                                             .size = function->last_line - function->first_line + 2,
	                                             .name = function->name,
	                                             .module = function->file,
	                                             .is_verbatim = true });
	return known->start;
}

bool interpreted_is_full(const struct dso *dso)
{
	return dso_symtab(dso)->names.count > FULL_NAME_BYTES;
}

void interpreted_close(struct dso *dso)
{
	map_deinit(&((struct interpreted *)dso_data(dso))->functions);
}
